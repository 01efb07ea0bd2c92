package report

import (
	"fmt"
	"strings"
)

// Cost is what a job has cost so far, in the site's currency. A part that has no price is nil.
type Cost struct {
	Cards         *float64 `json:"cards"` // its granted hours
	Idle          *float64 `json:"idle"`  // the part of those that it is known not to have touched
	Energy        *float64 `json:"energy"`
	UnpricedHours float64  `json:"unpriced_hours"`
}

func (c Cost) String() string {
	var parts []string
	if c.Cards != nil {
		cards := fmt.Sprintf("%.2f for its cards", *c.Cards)
		if *c.Idle > 0 {
			cards += fmt.Sprintf(" (%.2f of that untouched)", *c.Idle)
		}
		parts = append(parts, cards)
	}
	if c.Energy != nil {
		parts = append(parts, fmt.Sprintf("%.2f for energy", *c.Energy))
	}

	words := strings.Join(parts, ", and ")
	if c.UnpricedHours > 0 {
		words += fmt.Sprintf("; %.1f card-hours have no price", c.UnpricedHours)
	}
	return words
}
