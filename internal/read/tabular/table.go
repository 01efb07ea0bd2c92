package tabular

import (
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/gpuledger/gpuledger/internal/text/terminal"
)

// A table is laid out in memory. The other formats stream.
const maxTableRows = 100_000

func writeTable(out io.Writer, rows pgx.Rows) error {
	layout := table.NewWriter()
	layout.SetStyle(table.StyleLight)
	layout.Style().Format.Header = text.FormatDefault
	layout.Style().Options.DrawBorder = false
	layout.SuppressTrailingSpaces()
	fields := rows.FieldDescriptions()
	var header table.Row
	var numbers []table.ColumnConfig
	for i, field := range fields {
		header = append(header, terminal.Printable(field.Name))
		if isNumber(field.DataTypeOID) {
			rightAligned := table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight}
			numbers = append(numbers, rightAligned)
		}
	}
	layout.AppendHeader(header)
	layout.SetColumnConfigs(numbers)
	for rows.Next() {
		if layout.Length() == maxTableRows {
			return fmt.Errorf("a table shows at most %d rows: add a LIMIT, or use --format csv", maxTableRows)
		}
		row := make(table.Row, len(fields))
		for i, value := range rows.RawValues() {
			row[i] = terminal.Printable(cell(fields[i].DataTypeOID, value))
			if value == nil {
				row[i] = "∅" // NULL is unknown, which is not the same as empty
			}
		}
		layout.AppendRow(row)
	}
	if err := rows.Err(); err != nil {
		return err
	}
	count := fmt.Sprint(layout.Length(), " rows")
	if layout.Length() == 1 {
		count = "1 row"
	}
	_, err := fmt.Fprintf(out, "%s\n(%s)\n", layout.Render(), count)
	return err
}
