package formats

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// sheet reads the rows of a CSV file, as a profiler wrote it or a spreadsheet
// saved it. The first error sticks, so a row's cells are read without checks.
type sheet struct {
	*header
	csv   *csv.Reader
	width int // columns up to the last that has a title
	row   []string
	err   error
}

func newSheet(body io.Reader, h *header) *sheet {
	in := &bounded{Reader: body}
	s := &sheet{header: h, csv: csv.NewReader(in), width: len(h.keys)}
	in.parsed = s.csv.InputOffset
	s.csv.Comma, _ = utf8.DecodeRuneInString(h.separator)
	s.csv.FieldsPerRecord, s.csv.ReuseRecord, s.csv.TrimLeadingSpace = -1, true, h.separator != "\t"
	for s.keys[s.width-1] == "" {
		s.width--
	}
	return s
}

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }

// next moves to the next row that holds data.
func (s *sheet) next() bool {
	for s.err == nil {
		last := s.rowLine()
		row, err := s.csv.Read()
		if err != nil {
			if parse, ok := errors.AsType[*csv.ParseError](err); ok {
				s.err = atLine(s.line+parse.StartLine, fmt.Errorf("%w: the row is damaged or cut short", parse.Err))
			} else if !errors.Is(err, io.EOF) {
				s.err = atLine(last+1, err)
			}
			return false
		}
		s.row = row
		switch {
		case !slices.ContainsFunc(row, filled), s.isHeader(row):
		case len(row) < s.width || slices.ContainsFunc(row[s.width:], filled):
			s.fail(fmt.Errorf("the row has %d fields and the header %d: it is damaged or cut short", len(row), s.width))
		default:
			return true
		}
	}
	return false
}

// isHeader spots the header again where files were joined with cat.
func (h *header) isHeader(row []string) bool {
	return len(row) > 1 && len(h.titles) > 1 && row[1] == h.titles[1] && strings.HasSuffix(row[0], h.titles[0])
}

func (s *sheet) rowLine() int {
	if s.row == nil {
		return s.line
	}
	line, _ := s.csv.FieldPos(0)
	return s.line + line
}

func (s *sheet) fail(err error) {
	if s.err == nil && err != nil {
		s.err = atLine(s.rowLine(), err)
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

var (
	grouped    = regexp.MustCompile(`^[1-9]\d{0,2}([,.' \x{a0}\x{202f}]\d{3})+$`)
	zeroCents  = regexp.MustCompile(`^(\d+)[.,]0+$`)
	scientific = regexp.MustCompile(`^(\d)(?:[.,](\d+))?[eE]\+?0*(\d+)$`)
	notDigit   = regexp.MustCompile(`\D`)
)

// wholeNumber reads an integer, in any spelling that has kept all its digits.
func wholeNumber(cell string) (uint64, error) {
	if n, ok := shortNumber(cell); ok {
		return n, nil
	}
	cell = strings.TrimSpace(cell)
	digits := cell
	switch isGrouped, cents, power := grouped.MatchString(cell), zeroCents.FindStringSubmatch(cell), scientific.FindStringSubmatch(cell); {
	case isGrouped && cents != nil:
		return 0, fmt.Errorf("%q has two readings: save numbers with no separators", cell)
	case isGrouped:
		digits = notDigit.ReplaceAllString(cell, "")
	case cents != nil:
		digits = cents[1]
	case power != nil && power[3] == strconv.Itoa(len(power[2])):
		digits = power[1] + power[2]
	case power != nil:
		return 0, fmt.Errorf("%q was rounded, probably by a spreadsheet: import the file that the profiler wrote", cell)
	}
	n, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a whole number", cell)
	}
	return n, nil
}

// shortNumber reads plain digits that cannot overflow. It is the hot path.
func shortNumber(cell string) (n uint64, ok bool) {
	for i := range len(cell) {
		digit := cell[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + uint64(digit)
	}
	return n, cell != "" && len(cell) < 20
}
