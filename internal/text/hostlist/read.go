package hostlist

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxBytes = 16 << 20

var (
	// Name matches what a host or cluster may be called here. It is also safe as a file's name.
	Name = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

	heading = regexp.MustCompile(`(?i)^(host|node)?[ _]?(name|list)?s?$`)
	item    = regexp.MustCompile(`(?:[^\s\pZ,\[]|\[[^\]]*\]?)+`)
	marks   = strings.NewReplacer(`"`, "", `'`, "", ";", ",", "\r\n", "\n", "\r", "\n")
)

type row struct {
	number int
	items  []string
	commas bool
}

// Read returns the sorted names in a file of hosts. It takes Slurm's ranges, # comments,
// a heading such as NODELIST, and line breaks, commas, semicolons or spaces between names.
func Read(file io.Reader) (hosts []string, err error) {
	rows, err := readRows(file)
	if err != nil {
		return nil, err
	}

	for _, r := range rows {
		// A single line with commas is surely a list. Other lines of several items may be a title or a table's row.
		amongWords := len(r.items) > 1 && (len(rows) > 1 || !r.commas)
		for _, list := range r.items {
			names, err := expandAndCheck(list, amongWords)
			hosts = append(hosts, names...)
			if len(hosts) > maxNames {
				err = fmt.Errorf("the list names more than %d hosts", maxNames)
			}
			if err != nil {
				return nil, fmt.Errorf("line %d: %.200w", r.number, err)
			}
		}
	}

	if isTable(rows) {
		return nil, fmt.Errorf("it looks like a table of %d columns: keep only the hosts, one name or range a line",
			len(rows[0].items))
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), nil
}

func expandAndCheck(list string, amongWords bool) ([]string, error) {
	names, err := Expand(strings.Join(strings.Fields(list), ""))
	for _, name := range names {
		if err := check(name, amongWords); err != nil {
			return nil, err
		}
	}
	return names, err
}

// isTable reports whether there are several rows, all with the same number of items, and more than one.
func isTable(rows []row) bool {
	width := len(rows[0].items)
	isRagged := slices.ContainsFunc(rows, func(r row) bool { return len(r.items) != width })
	return width > 1 && len(rows) > 1 && !isRagged
}

func readRows(file io.Reader) (rows []row, err error) {
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxBytes+1))
	if len(text) > maxBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", maxBytes)
	}

	number := 0
	for line := range strings.Lines(marks.Replace(string(text))) {
		number++
		line, _, _ = strings.Cut(line, "#")
		items := item.FindAllString(line, maxNames+1)
		isHeading := rows == nil && heading.MatchString(strings.Trim(line, " \t\n,:"))
		if items != nil && !isHeading {
			rows = append(rows, row{number: number, items: items, commas: strings.Contains(line, ",")})
		}
	}
	if rows == nil && err == nil {
		err = errors.New("it names no host")
	}
	return rows, err
}

// check refuses what would otherwise make hosts of a title or of a table's other columns.
func check(name string, amongWords bool) error {
	switch {
	case !Name.MatchString(name), strings.Trim(name, "0123456789.-") == "":
		return fmt.Errorf("%.60q is not a host's name: keep only names in the list, and start a comment with #", name)
	case amongWords && !strings.ContainsAny(name, "0123456789"):
		return fmt.Errorf("%q could be a word or a host: start a comment with #, or give that host a line of its own",
			name)
	}
	return nil
}
