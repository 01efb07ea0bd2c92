package plan

import (
	"fmt"
	"slices"
)

// changes is a request, once it is known to make sense.
type changes struct {
	added, retired []batch
	divided        []division
	moveTo         *kind
	speed          float64 // of a job that moves; 0 if the user gave none
	moveUnknown    bool
	growth         float64 // 0.4 for 40%
	reclaimIdle    bool

	target *Target
	curve  bool
}

// A batch is some hosts of one kind.
type batch struct {
	kind  kind
	hosts int // 0 for all
}

// A division is hosts whose cards are to be divided.
type division struct {
	batch
	parts int
}

// A Target is the longest that some percentile of the waits may be.
type Target struct {
	Percentile int     `json:"percentile"`
	Wait       Seconds `json:"wait_seconds"`
}

func (t Target) String() string { return fmt.Sprintf("p%d within %s", t.Percentile, t.Wait) }

func (c *changes) moveModel() string {
	if c.moveTo == nil {
		return ""
	}
	return c.moveTo.model
}

func (c *changes) retires(k kind) bool {
	return slices.ContainsFunc(c.retired, func(b batch) bool { return b.kind == k })
}

func (c *changes) divides(k kind) bool {
	return slices.ContainsFunc(c.divided, func(d division) bool { return d.kind == k })
}

func (b batch) String() string {
	if b.hosts == 0 {
		return "all hosts of " + b.kind.String()
	}
	return plural(b.hosts, "host") + " of " + b.kind.String()
}

func (c *changes) words() (words []string) {
	for _, b := range c.added {
		words = append(words, "add "+b.String())
	}
	for _, b := range c.retired {
		words = append(words, "retire "+b.String())
	}
	if c.moveTo != nil {
		words = append(words, "move their jobs to "+c.moveTo.String())
	}
	for _, d := range c.divided {
		words = append(words, fmt.Sprintf("divide each card of %s into %d", d.batch, d.parts))
	}
	if c.growth > 0 {
		words = append(words, fmt.Sprintf("grow demand by %.4g%%", 100*c.growth))
	}
	if c.reclaimIdle {
		words = append(words, "take back the GPUs that jobs never touched")
	}
	return words
}
