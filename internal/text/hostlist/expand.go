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
	todo := listItem.FindAllString(list, -1)
	for len(todo) > 0 {
		item := todo[0]
		todo = todo[1:]
		if !strings.Contains(item, "[") {
			names = append(names, item)
			continue
		}

		spelled, err := expandFirstRanges(item, maxNames-len(names)-len(todo))
		if err != nil {
			return nil, err
		}
		todo = append(spelled, todo...) // each may have further ranges
	}
	return names, nil
}

// expandFirstRanges spells out an item's first pair of brackets, into at most room names.
func expandFirstRanges(item string, room int) (spelled []string, err error) {
	prefix, rest, _ := strings.Cut(item, "[")
	ranges, suffix, closed := strings.Cut(rest, "]")
	for stretch := range strings.SplitSeq(ranges, ",") {
		ends := strings.Split(stretch, "-")
		first, firstErr := strconv.ParseUint(ends[0], 10, 31)
		last, lastErr := strconv.ParseUint(ends[len(ends)-1], 10, 31)
		if !closed || len(ends) > 2 || errors.Join(firstErr, lastErr) != nil || last < first {
			return nil, fmt.Errorf("[%s is not a list of numbers and ranges", rest)
		}
		if len(spelled)+int(last-first) >= room {
			return nil, fmt.Errorf("it names more than %d hosts or files", maxNames)
		}

		width := len(ends[0])
		for n := first; n <= last; n++ {
			spelled = append(spelled, fmt.Sprintf("%s%0*d%s", prefix, width, n, suffix))
		}
	}
	return spelled, nil
}
