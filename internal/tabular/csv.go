package tabular

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

func writeCSV(out io.Writer, rows pgx.Rows) error {
	writer := csv.NewWriter(out)
	fields := rows.FieldDescriptions()
	record := make([]string, len(fields))
	for i, field := range fields {
		record[i] = inert(field.Name)
	}
	err := writer.Write(record)
	for err == nil && rows.Next() {
		for i, value := range rows.RawValues() {
			oid := fields[i].DataTypeOID
			if record[i] = cell(oid, value); !isNumber(oid) && oid != pgtype.IntervalOID {
				record[i] = inert(record[i])
			}
		}
		err = writer.Write(record)
	}
	writer.Flush()
	return errors.Join(err, rows.Err(), writer.Error())
}

// inert puts an apostrophe before text that a spreadsheet would run as a formula.
func inert(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n") == 0 {
		return "'" + text
	}
	return text
}
