// Package hostlist reads lists of hosts in Slurm's notation.
package hostlist

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const maxNames = 1 << 17

var listItem = regexp.MustCompile(`(?:[^,\[]|\[[^\]]*\]?)+`)

// Expand spells out one of Slurm's lists, such as gpu[01-03,07],login1.
func Expand(list string) (names []string, err error) {
	for todo := listItem.FindAllString(list, -1); len(todo) > 0; {
		prefix, rest, ranged := strings.Cut(todo[0], "[")
		if todo = todo[1:]; !ranged {
			names = append(names, prefix)
			continue
		}
		ranges, suffix, closed := strings.Cut(rest, "]")
		var spelled []string
		for stretch := range strings.SplitSeq(ranges, ",") {
			ends := strings.Split(stretch, "-")
			first, firstErr := strconv.ParseUint(ends[0], 10, 31)
			last, lastErr := strconv.ParseUint(ends[len(ends)-1], 10, 31)
			if !closed || len(ends) > 2 || errors.Join(firstErr, lastErr) != nil || last < first {
				return nil, fmt.Errorf("[%s is not a list of numbers and ranges", rest)
			}
			if len(names)+len(todo)+len(spelled)+int(last-first) >= maxNames {
				return nil, fmt.Errorf("it names more than %d hosts or files", maxNames)
			}
			for n := first; n <= last; n++ {
				spelled = append(spelled, fmt.Sprintf("%s%0*d%s", prefix, len(ends[0]), n, suffix))
			}
		}
		todo = append(spelled, todo...)
	}
	return names, nil
}
