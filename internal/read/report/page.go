package report

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/gpuledger/gpuledger/internal/text/terminal"
)

// A Document is a Report, a Workload, a Comparison or an Explanation.
type Document interface{ layOut(*page) }

// Write writes a document as text, markdown or json.
// Unless whole is set, the first two cut long tables and names short.
func Write(out io.Writer, document Document, format string, whole bool) error {
	p := page{whole: whole}
	switch strings.ToLower(format) {
	case "json":
		encoder := json.NewEncoder(terminal.JSON(out))
		encoder.SetIndent("", "  ")
		return encoder.Encode(document)
	case "markdown", "md":
		p.markdown = true
	case "text":
	default:
		return fmt.Errorf("format %q is unknown: choose from text, markdown, json", format)
	}
	document.layOut(&p)
	_, err := io.WriteString(out, p.String())
	return err
}

// A page takes plain text, and sees to it that a terminal or a Markdown viewer shows it as such.
type page struct {
	strings.Builder
	markdown, whole bool
}

const lineWidth, cellWidth = 112, 64

// An underscore within a word is no markup.
var markup = regexp.MustCompile("[\\\\`*\\[\\]<>&#~$@!]|\\b_|_\\b|://")

func (p *page) escape(s string) string {
	s = terminal.Printable(s)
	if p.markdown {
		return markup.ReplaceAllString(s, `\$0`)
	}
	return s
}

func (p *page) print(plain, markdown string, args ...any) {
	if p.markdown {
		plain = markdown
	}
	fmt.Fprintf(p, plain, args...)
}

func (p *page) title(s string)   { p.print("%s\n", "# %s\n", p.escape(s)) }
func (p *page) heading(s string) { p.print("\n%s\n", "\n## %s\n", p.escape(s)) }

func (p *page) line(s string) {
	s = p.escape(s)
	if !p.markdown {
		s = indent(text.WrapSoft(s, lineWidth))
	}
	p.print("%s\n", "\n%s\n", s)
}

// command is never wrapped, so that it can be pasted.
func (p *page) command(label, s string) {
	p.print("  %s %s\n", "\n%s\n\n    %s\n", label, terminal.Printable(s))
}

func indent(block string) string {
	lines := strings.Split(block, "\n")
	for i, line := range lines {
		lines[i] = "  " + strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

// tabulate writes a section with the first of some rows, if there are any, and returns those.
func tabulate[T any](p *page, heading string, rows []T, most int, header []string, cells func(T) []any) []T {
	if len(rows) == 0 {
		return nil
	}
	if !p.whole && len(rows) > most {
		heading += fmt.Sprintf(" (the first %d; --all shows %d)", most, len(rows))
		rows = rows[:most]
	}
	layout := table.NewWriter()
	layout.SetStyle(table.Style{Box: table.BoxStyle{PaddingRight: "  "}})
	var names table.Row
	for _, name := range header {
		names = append(names, p.escape(name))
	}
	layout.AppendHeader(names)
	for _, row := range rows {
		values := cells(row)
		for i, value := range values {
			s := cell(value)
			if !p.whole {
				s = text.Snip(terminal.Printable(s), cellWidth, "…")
			}
			values[i] = p.escape(s)
		}
		layout.AppendRow(values)
	}
	p.heading(heading)
	if p.markdown {
		fmt.Fprintf(p, "\n%s\n", layout.RenderMarkdown())
	} else {
		fmt.Fprintln(p, indent(layout.Render()))
	}
	return rows
}
