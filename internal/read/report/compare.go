package report

import (
	"context"
	"fmt"
)

// A Comparison is what differs between two jobs.
type Comparison struct {
	Job         Job            `json:"job"`
	Other       Job            `json:"other"`
	Differences []Difference   `json:"differences"`
	Kernels     []KernelChange `json:"kernels"` // empty unless both jobs have timings
}

// A Difference gives the distinct values of one trait. A job that lacks it has none; nil is unknown.
type Difference struct {
	Topic string   `json:"topic"`
	Name  string   `json:"name"`
	This  []string `json:"this"`
	Other []string `json:"other"`
}

// A KernelChange is a kernel that ran at another speed, or was timed in only one of the jobs.
type KernelChange struct {
	Name  *string  `json:"kernel"`
	This  *Nanos   `json:"this_mean_ns"`
	Other *Nanos   `json:"other_mean_ns"`
	Ratio *float64 `json:"ratio"`
}

// Compare sets a job against another.
func Compare(ctx context.Context, db Database, job, other Job) (*Comparison, error) {
	c := &Comparison{Job: job, Other: other}
	for _, p := range []part{{"differences", &c.Differences}, {"kernel_changes", &c.Kernels}} {
		if err := fetch(ctx, db, p, job.Key, other.Key); err != nil {
			return nil, fmt.Errorf("compare jobs %s and %s: %w", job.ID, other.ID, err)
		}
	}
	return c, nil
}

func (c *Comparison) layOut(p *page) {
	p.title(fmt.Sprintf("Job %s against %s", c.Job.title(), c.Other.title()))
	this, other := c.Job.Label, c.Other.Label
	if this == other {
		this, other = c.Job.Key[:keyLength], c.Other.Key[:keyLength]
	}
	if len(c.Differences)+len(c.Kernels) == 0 {
		p.line("Nothing that was recorded differs.")
	}
	values := func(list []string) any {
		if list == nil {
			return nil
		}
		return some(list, 3, " | ")
	}
	header := []string{"topic", "name", this, other}
	tabulate(p, "What differs", c.Differences, 40, header, func(d Difference) []any {
		return []any{d.Topic, d.Name, values(d.This), values(d.Other)}
	})

	header = []string{this, other, "ratio", "kernel"}
	tabulate(p, "Mean kernel times that differ by 5% or more", c.Kernels, 8, header, func(k KernelChange) []any {
		ratio := none
		if k.Ratio != nil {
			ratio = fmt.Sprintf("%.2f", *k.Ratio)
		}
		return []any{or(k.This, none), or(k.Other, none), ratio, k.Name}
	})
}
