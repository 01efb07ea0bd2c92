package plan

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/gpuledger/gpuledger/internal/read/typed"
	"github.com/gpuledger/gpuledger/internal/text/terminal"
)

// A Format writes a plan. What it has no place for goes to aside.
type Format func(p *Plan, out, aside io.Writer) error

// FindFormat returns the format of that name.
func FindFormat(name string) (Format, error) {
	name, err := typed.OneOf(name, []string{"table", "json", "csv"})
	if err != nil {
		return nil, fmt.Errorf("format %w", err)
	}
	return map[string]Format{"table": writeText, "json": writeJSON, "csv": writeCSV}[name], nil
}

func writeJSON(p *Plan, out, _ io.Writer) error {
	encoded, err := json.Marshal(p, jsontext.WithIndent("  "))
	if err == nil {
		_, err = terminal.JSON(out).Write(append(encoded, '\n'))
	}
	return err
}

func writeText(p *Plan, out, _ io.Writer) error {
	var page strings.Builder
	page.WriteString(lines("", p.Heading()) + lines("  ", p.Answers()...))
	if len(p.Warnings) > 0 {
		page.WriteString("\n" + lines("WARNING: ", p.Warnings...))
	}

	tables := p.Tables()
	for _, curve := range p.Curves {
		tables = append(tables, curve.Table())
	}
	for _, t := range tables {
		page.WriteString("\n" + t.text())
	}

	if len(p.Notes) > 0 {
		page.WriteString("\nNotes\n" + lines("  - ", p.Notes...))
	}
	_, err := io.WriteString(out, page.String())
	return err
}

// lines wraps each paragraph, and starts it with a mark.
func lines(mark string, paragraphs ...string) string {
	const width = 116
	var all strings.Builder
	for _, paragraph := range paragraphs {
		lead := mark
		for line := range strings.SplitSeq(text.WrapSoft(terminal.Printable(paragraph), width-len(mark)), "\n") {
			all.WriteString(lead + strings.TrimRight(line, " ") + "\n")
			lead = strings.Repeat(" ", len(mark))
		}
	}
	return all.String()
}

func (t Table) text() string {
	layout := table.NewWriter()
	layout.SetStyle(table.Style{Box: table.BoxStyle{PaddingLeft: "  "}})
	layout.SuppressTrailingSpaces()

	var header table.Row
	var figures []table.ColumnConfig
	for i, column := range t.Columns {
		header = append(header, column.Name)
		if column.IsFigure {
			right := table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight}
			figures = append(figures, right)
		}
	}
	layout.AppendHeader(header)
	layout.SetColumnConfigs(figures)
	for _, cells := range t.Rows {
		var row table.Row
		for _, cell := range cells {
			row = append(row, terminal.Printable(cell))
		}
		layout.AppendRow(row)
	}

	title := t.Title
	if t.Remark != "" {
		title += " (" + t.Remark + ")"
	}
	return lines("", title) + layout.Render() + "\n"
}
