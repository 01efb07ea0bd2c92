// Package terminal makes users' text safe to print.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable escapes what a terminal would act on, or what would hide or reorder text.
func Printable(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
