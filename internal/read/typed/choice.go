// Package typed reads the words and dates that people type into a question or a plan.
package typed

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/internal/daemon/settings"
)

// Choice returns the known word that was typed, in any letter case. Its error names the nearest.
func Choice(typed string, known []string) (string, error) {
	typed = strings.TrimSpace(typed)
	if slices.Contains(known, typed) {
		return typed, nil
	}
	lower := make([]string, len(known))
	for i, word := range known {
		if strings.EqualFold(word, typed) {
			return word, nil
		}
		lower[i] = strings.ToLower(word)
	}
	nearest := settings.Nearest(strings.ToLower(fmt.Sprintf("%.60s", typed)), lower)
	suggested := known[slices.Index(lower, nearest)]
	return "", fmt.Errorf("%.60q is unknown: did you mean %q?", typed, suggested) //nolint:staticcheck // a question
}

// mostListed is as many words as a message can hold.
const mostListed = 30

// OneOf is Choice, with an error that also lists the known words, unless they are too many.
func OneOf(typed string, known []string) (string, error) {
	word, err := Choice(typed, known)
	if err != nil && len(known) <= mostListed {
		err = fmt.Errorf("%w Choose from %s", err, strings.Join(known, ", "))
	}
	return word, err
}
