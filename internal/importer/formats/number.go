package formats

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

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
	isGrouped := grouped.MatchString(cell)
	cents := zeroCents.FindStringSubmatch(cell)
	power := scientific.FindStringSubmatch(cell)

	digits := cell
	switch {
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
