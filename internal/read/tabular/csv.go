package tabular

import (
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// writeCSV writes NULL as nothing and empty text as "", as COPY does. encoding/csv cannot tell them apart.
func writeCSV(out io.Writer, rows pgx.Rows) error {
	fields := rows.FieldDescriptions()
	record := make([]string, len(fields))
	for i, field := range fields {
		record[i] = CSVText(field.Name)
	}
	for {
		if _, err := io.WriteString(out, strings.Join(record, ",")+"\n"); err != nil {
			return err
		}
		if !rows.Next() {
			return rows.Err()
		}
		for i, value := range rows.RawValues() {
			oid := fields[i].DataTypeOID
			record[i] = cell(oid, value)
			if value != nil && !isNumber(oid) && oid != pgtype.IntervalOID {
				record[i] = CSVText(record[i])
			}
		}
	}
}

// CSVText is a cell that a spreadsheet shows as this text.
func CSVText(text string) string { return quoted(inert(text)) }

// inert puts an apostrophe before text that a spreadsheet would run as a formula.
func inert(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n") == 0 {
		return "'" + text
	}
	return text
}

// quoted also encloses the separators at which a spreadsheet of another locale would start a cell.
func quoted(text string) string {
	if text != "" && text[0] != ' ' && !strings.ContainsAny(text, ",;\t\"\r\n") {
		return text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}
