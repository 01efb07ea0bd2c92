package formats

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// header is the line of a table that names its columns.
type header struct {
	format    Format
	line      int // from 1
	end       int // offset of the next line
	separator string
	quoted    bool
	titles    []string // as written
	keys      []string // as columnKey spells them
}

// sacctFacts tell sacct's header from a line of a log, such as "Job ID: 7".
var sacctFacts = []string{
	"jobname", "state", "account", "user", "partition",
	"alloctres", "exitcode", "submit", "start", "end",
}

// maxTitleLines is how far down a header is looked for.
const maxTitleLines = 50

var (
	// sacct takes any delimiter, and "|#" is a common one.
	separators    = regexp.MustCompile(`^\|[^\w\s"|]*|^[,;\t]|^[^\w\s",;|-]+`)
	firstTitle    = regexp.MustCompile(`^[ "]*[\w -]*[ "]*`)
	lineEnd       = regexp.MustCompile(`\r?\n|$`)
	headlessSacct = regexp.MustCompile(`^\d[\w.+]*\|`)
)

// columnKey reduces a title to its letters and digits, in lower case.
func columnKey(title string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, title)
}

func findHeader(head []byte) (*header, error) {
	unknown := ErrUnknown
	if headlessSacct.Match(head) {
		unknown = refusal{ErrUnknown, "if this is sacct's output, it needs its header: run it without --noheader"}
	}

	at := 0
	for line := 1; line <= maxTitleLines && at < len(head); line++ {
		end := lineEnd.FindIndex(head[at:])
		h := splitHeader(string(head[at : at+end[0]]))
		at += end[1]
		h.line, h.end = line, at

		err := h.recognise()
		if errors.Is(err, ErrNoLaunches) {
			return nil, err
		}
		if err != nil {
			return nil, atLine(line, err)
		}
		if h.format != "" {
			return h, nil
		}
		if h.has(sacctFacts...) && len(h.keys) > 1 {
			unknown = refusal{ErrUnknown, "if this is sacct's output, it needs the column JobIDRaw"}
		}
	}
	return nil, unknown
}

func splitHeader(line string) *header {
	first := firstTitle.FindString(line)
	h := &header{separator: separators.FindString(line[len(first):]), quoted: strings.Contains(line, `"`)}
	if h.separator == "" || h.separator == "=" { // scontrol writes JobId=7, which is no header.
		h.separator = "|"
	}
	for title := range strings.SplitSeq(line, h.separator) {
		h.titles = append(h.titles, strings.Trim(title, `" `))
		h.keys = append(h.keys, columnKey(title))
	}
	return h
}

// column returns the index of the first of these keys that the table has, or -1.
func (h *header) column(keys ...string) int {
	for _, key := range keys {
		if i := slices.Index(h.keys, key); i >= 0 {
			return i
		}
	}
	return -1
}

func (h *header) has(keys ...string) bool { return h.column(keys...) >= 0 }

func (h *header) recognise() error {
	switch {
	case h.has("jobid", "jobidraw") && h.has(sacctFacts...):
		h.format = Sacct
	case h.has("agenttype") && h.has("nodeid"):
		h.format = AgentInfo
	case h.has("kernelname") && h.has(startColumns...) != h.has(endColumns...):
		return errors.New("a trace needs a column for the start of each launch and one for its end")
	case h.has("kernelname") && !h.has(startColumns...):
		return fmt.Errorf("%w: the table has no timestamps; rocprof writes them with --timestamp on", ErrNoLaunches)
	case h.has("kernelname") && h.has("agentid"):
		h.format = RocprofV3CSV
	case h.has("kernelname"):
		h.format = RocprofCSV
	case h.has("kind") && h.has("dispatchid", "kernelid") && h.has("gridsizex"),
		h.has("grd", "gridsize") && h.has(startColumns...):
		return errors.New("the column Kernel_Name is missing")
	case h.has(startColumns...), h.has("calls") && h.has("totaldurationns"):
		return fmt.Errorf("%w: it lists API calls, copies or statistics; import the run's table of kernels",
			ErrNoLaunches)
	}
	return nil
}
