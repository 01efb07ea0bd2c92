package tabular

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// writeJSON writes an array with one object a line, its keys in the order of the columns.
func writeJSON(out io.Writer, rows pgx.Rows) error {
	types, fields := rows.Conn().TypeMap(), rows.FieldDescriptions()
	line := []byte("[")
	for first := true; rows.Next(); first = false {
		if !first {
			line = append(line, ',')
		}
		line = append(line, "\n{"...)
		for i, value := range rows.RawValues() {
			pair, err := json.Marshal(map[string]any{fields[i].Name: jsonValue(types, fields[i].DataTypeOID, value)})
			if err != nil {
				return err
			}
			if i > 0 {
				line = append(line, ',')
			}
			line = append(line, pair[1:len(pair)-1]...)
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

// jsonValue keeps a number's digits as Postgres wrote them: many here pass 2^53.
func jsonValue(types *pgtype.Map, oid uint32, value []byte) any {
	var moment time.Time
	switch {
	case value == nil:
		return nil
	case oid == pgtype.BoolOID:
		return value[0] == 't'
	case (isNumber(oid) || oid == pgtype.JSONOID || oid == pgtype.JSONBOID) && json.Valid(value): // NaN is not
		return json.RawMessage(value)
	case oid == pgtype.TimestamptzOID && types.Scan(oid, pgx.TextFormatCode, value, &moment) == nil:
		return moment.UTC().Format(time.RFC3339Nano)
	}
	if known, ok := types.TypeForOID(oid); ok {
		var elements pgtype.Array[*string]
		if array, ok := known.Codec.(*pgtype.ArrayCodec); ok &&
			types.Scan(pgtype.TextArrayOID, pgx.TextFormatCode, value, &elements) == nil && len(elements.Dims) <= 1 {
			values := make([]any, len(elements.Elements))
			for i, element := range elements.Elements {
				if element != nil {
					values[i] = jsonValue(types, array.ElementType.OID, []byte(*element))
				}
			}
			return values
		}
	}
	return string(value)
}
