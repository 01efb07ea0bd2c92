// Package check tests a node's or a server's set-up, and says what to mend. It changes nothing.
package check

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/gpuledger/gpuledger/internal/text/terminal"
)

// A result is ok only on evidence. What could not be tested is skipped.
type result string

const (
	passed  result = "ok"
	warned  result = "warn"
	failed  result = "FAIL"
	skipped result = "skip"
)

type line struct {
	Part    string `json:"part"`
	Subject string `json:"subject"`
	Result  result `json:"result"`
	Found   string `json:"found"`
	Mend    string `json:"mend,omitempty"`
}

// A Report gathers the lines of Node and of Server.
type Report struct {
	part  string
	lines []line
}

func (r *Report) add(subject string, outcome result, found, mend string) {
	r.lines = append(r.lines, line{r.part, subject, outcome, strings.Join(strings.Fields(found), " "), mend})
}

func (r *Report) pass(subject, format string, args ...any) {
	r.add(subject, passed, fmt.Sprintf(format, args...), "")
}

func (r *Report) skip(subject, reason string)      { r.add(subject, skipped, reason, "") }
func (r *Report) warn(subject, found, mend string) { r.add(subject, warned, found, mend) }
func (r *Report) fail(subject, found, mend string) { r.add(subject, failed, found, mend) }

func (r *Report) count(outcome result) (n int) {
	for _, l := range r.lines {
		if l.Result == outcome {
			n++
		}
	}
	return n
}

// HasFailed tells whether any line has.
func (r *Report) HasFailed() bool { return r.count(failed) > 0 }

// WriteJSON writes the lines as an array.
func (r *Report) WriteJSON(out io.Writer) error {
	encoder := json.NewEncoder(terminal.JSON(out))
	encoder.SetIndent("", "  ")
	return encoder.Encode(r.lines)
}

// WriteText writes the lines for a terminal, and their tally.
func (r *Report) WriteText(out io.Writer) error {
	var text strings.Builder
	var part string
	for _, l := range r.lines {
		if l.Part != part {
			part = l.Part
			fmt.Fprintf(&text, "This %s\n", part)
		}
		fmt.Fprintf(&text, "  %-5s %-18s %s\n", l.Result, l.Subject, terminal.Printable(l.Found))
		if l.Mend != "" {
			fmt.Fprintf(&text, "%27sMend: %s\n", "", terminal.Printable(l.Mend))
		}
	}
	fmt.Fprintf(&text, "Passed %d, failed %d, warned of %d, skipped %d.\n",
		r.count(passed), r.count(failed), r.count(warned), r.count(skipped))
	_, err := io.WriteString(out, text.String())
	return err
}
