package schema

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Text makes bytes fit for Arrow and Postgres: a NUL, and each byte that is not
// UTF-8, becomes \xNN. Encode and Decode apply it to every string.
func Text(s string) string {
	if utf8.ValidString(s) && !strings.Contains(s, "\x00") {
		return s
	}
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == 0 || r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02x`, s[0])
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}
