package formats

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// sheet reads the rows of a CSV file, as a profiler wrote it or a spreadsheet
// saved it. It keeps the first error, so a row's cells are read without checks.
type sheet struct {
	*header
	lines *bufio.Scanner
	width int // columns up to the last that has a title
	row   []string
	err   error

	rowLine, lastLine int
}

func newSheet(body io.Reader, h *header) *sheet {
	s := &sheet{header: h, lines: newLines(body), width: len(h.keys), lastLine: h.line}
	for s.keys[s.width-1] == "" {
		s.width--
	}
	return s
}

// newLines reads lines up to the limit of a record. Pass its error through linesErr.
func newLines(body io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(body)
	lines.Buffer(make([]byte, headBytes), maxRecordBytes)
	return lines
}

func linesErr(lines *bufio.Scanner) error {
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errTooLong
	}
	return lines.Err()
}

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }

// next moves to the next row that holds data.
func (s *sheet) next() bool {
	for s.err == nil {
		s.rowLine = s.lastLine + 1
		// After a failed read the scanner still gives the part of a line that it has.
		if !s.lines.Scan() || s.lines.Err() != nil {
			s.fail(linesErr(s.lines))
			return false
		}
		s.lastLine++
		if line := s.lines.Text(); !s.splitPlain(line) {
			s.fail(s.splitAny(line))
		}

		row := s.row
		switch {
		case s.err != nil, !slices.ContainsFunc(row, filled), s.isHeader(row):
		case len(row) < s.width || slices.ContainsFunc(row[s.width:], filled):
			s.fail(fmt.Errorf("the row has %d fields and the header %d: it is damaged or cut short", len(row), s.width))
		default:
			return true
		}
	}
	return false
}

// splitPlain splits a line whose quotes only enclose whole fields, as on nearly every
// line of a trace. That is twice as fast as encoding/csv, which gets all others.
func (s *sheet) splitPlain(line string) bool {
	separator := s.separator[0]
	s.row = s.row[:0]
	for at := 0; at <= len(line); at++ {
		start := at
		if at < len(line) && line[at] == '"' {
			length := strings.IndexByte(line[at+1:], '"')
			at += length + 2
			if length < 0 || (at < len(line) && line[at] != separator) {
				return false
			}
			s.row = append(s.row, line[start+1:at-1])
			continue
		}
		for ; at < len(line) && line[at] != separator; at++ {
			if line[at] == '"' {
				return false
			}
		}
		s.row = append(s.row, line[start:at])
	}
	return true
}

// splitAny reads on while a quote is open.
func (s *sheet) splitAny(line string) (err error) {
	record := []byte(line)
	quotes := strings.Count(line, `"`)
	for quotes%2 == 1 && s.lines.Scan() {
		record = append(record, '\n')
		record = append(record, s.lines.Bytes()...)
		if len(record) > maxRecordBytes {
			return errTooLong
		}
		quotes += strings.Count(s.lines.Text(), `"`)
		s.lastLine++
	}
	if err := linesErr(s.lines); err != nil {
		return err
	}

	s.row, err = splitQuoted(string(record), s.separator)
	return err
}

// splitQuoted reads one row of CSV.
func splitQuoted(row, separator string) ([]string, error) {
	reader := csv.NewReader(strings.NewReader(row))
	reader.Comma = rune(separator[0])
	reader.TrimLeadingSpace = separator != "\t"
	cells, err := reader.Read()
	if parse, ok := errors.AsType[*csv.ParseError](err); ok {
		err = fmt.Errorf("%w: the row is damaged or cut short", parse.Err)
	}
	return cells, err
}

// isHeader spots the header again where files were joined with cat.
func (h *header) isHeader(row []string) bool {
	return len(row) > 1 && len(h.titles) > 1 && row[1] == h.titles[1] && strings.HasSuffix(row[0], h.titles[0])
}

func (s *sheet) fail(err error) {
	if s.err == nil && err != nil {
		s.err = atLine(s.rowLine, err)
	}
}

// text returns a cell, or nothing for the column -1.
func (s *sheet) text(column int) string {
	if column < 0 {
		return ""
	}
	return strings.TrimSpace(s.row[column])
}

// number returns a cell's whole number, or 0 for the column -1.
func (s *sheet) number(column int) uint64 {
	if column < 0 {
		return 0
	}
	n, err := wholeNumber(s.row[column])
	if err != nil {
		s.fail(fmt.Errorf("%s: %w", s.titles[column], err))
	}
	return n
}
