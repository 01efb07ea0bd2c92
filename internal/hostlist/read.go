package hostlist

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLineBytes = 4 << 20

var (
	// A Name is what a host or cluster may be called here. It is also safe as a file's name.
	Name = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

	heading = regexp.MustCompile(`(?i)^(host|node)?[ _]?(name|list)?s?$`)
	word    = regexp.MustCompile(`(?:[^\s\pZ\[]|\[[^\]]*\]?)+`)
	marks   = strings.NewReplacer(`"`, "", `'`, "", ";", ",")
)

// Read returns the sorted names in a file of hosts. It takes Slurm's ranges, # comments,
// a heading such as NODELIST, and line breaks, commas, semicolons or spaces between names.
func Read(file io.Reader) (hosts []string, err error) {
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	for number := 1; lines.Scan(); number++ {
		line, _, _ := strings.Cut(marks.Replace(lines.Text()), "#")
		if hosts == nil && heading.MatchString(strings.Trim(line, " \t,:")) {
			continue
		}
		words := word.FindAllString(line, -1)
		for _, list := range words {
			names, err := Expand(strings.Join(strings.Fields(list), ""))
			for _, name := range names {
				if err = check(name, len(words) > 1 && !strings.Contains(line, ",")); err != nil {
					break
				}
			}
			if hosts = append(hosts, names...); len(hosts) > maxNames {
				err = fmt.Errorf("the list names more than %d hosts", maxNames)
			}
			if err != nil {
				return nil, fmt.Errorf("line %d: %.200w", number, err)
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("a line is longer than %d bytes", maxLineBytes)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), lines.Err()
}

// check refuses what would otherwise make hosts of a title or of a table's other columns.
func check(name string, amongWords bool) error {
	switch {
	case !Name.MatchString(name), strings.Trim(name, "0123456789.-") == "":
		return fmt.Errorf("%.60q is not a host's name: keep only names in the list, and start a comment with #", name)
	case amongWords && !strings.ContainsAny(name, "0123456789"):
		return fmt.Errorf("%q could be a word or a host: start a comment with #, or put commas between hosts", name)
	}
	return nil
}
