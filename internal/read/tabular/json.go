package tabular

import (
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gpuledger/gpuledger/internal/text/terminal"
)

// writeJSON writes an array with one object a line, its keys in the order of the columns.
// After an error it leaves the array open, so no reader takes it for whole.
func writeJSON(out io.Writer, rows pgx.Rows) error {
	out = terminal.JSON(out)
	types := rows.Conn().TypeMap()
	fields := rows.FieldDescriptions()
	names := distinctNames(fields)
	line := []byte("[")
	for first := true; rows.Next(); first = false {
		if !first {
			line = append(line, ',')
		}
		line = append(line, "\n{"...)
		for i, value := range rows.RawValues() {
			if i > 0 {
				line = append(line, ',')
			}
			line = appendString(line, names[i])
			line = append(line, ':')
			line = appendJSON(line, types, fields[i].DataTypeOID, value)
		}
		if _, err := out.Write(append(line, '}')); err != nil {
			return err
		}
		line = line[:0]
	}
	if err := rows.Err(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "%s\n]\n", line)
	return err
}

func appendString(line []byte, text string) []byte {
	line, _ = jsontext.AppendQuote(line, text) // It fails only over invalid UTF-8, which it replaces.
	return line
}

// appendJSON keeps a number's digits as Postgres wrote them: many here pass 2^53.
func appendJSON(line []byte, types *pgtype.Map, oid uint32, value []byte) []byte {
	switch {
	case value == nil:
		return append(line, "null"...)
	case oid == pgtype.BoolOID:
		return append(line, cell(oid, value)...)
	case isNumber(oid), oid == pgtype.JSONOID, oid == pgtype.JSONBOID:
		compact, err := jsontext.AppendFormat(nil, value, jsontext.AllowDuplicateNames(true))
		if err == nil { // NaN is not JSON, and becomes a string below.
			return append(line, compact...)
		}
	case oid == pgtype.TimestamptzOID:
		var moment time.Time
		if types.Scan(oid, pgx.TextFormatCode, value, &moment) == nil {
			return appendString(line, moment.UTC().Format(time.RFC3339Nano))
		}
	}
	if element, isArray := elementOID(types, oid); isArray {
		if elements, isFlat := flatArray(types, value); isFlat {
			line = append(line, '[')
			for i, value := range elements {
				if i > 0 {
					line = append(line, ',')
				}
				line = appendJSON(line, types, element, value)
			}
			return append(line, ']')
		}
	}
	return appendString(line, string(value))
}
