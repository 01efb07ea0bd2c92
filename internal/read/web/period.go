package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	day       = 24 * time.Hour
	mostSteps = 200 // of a chart
)

// A period is a stretch of time in equal steps, each of which is one point of a chart.
type period struct {
	from, to time.Time
	step     time.Duration
}

// Round lengths of time, for the steps of a chart and the marks on its axis. The least holds a few samples.
var roundSteps = []time.Duration{
	30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
	day, 2 * day, 7 * day, 14 * day,
}

// roundStep divides a length into at most so many parts, none shorter than least.
func roundStep(length time.Duration, parts int, least time.Duration) time.Duration {
	least = max(least, length/time.Duration(parts))
	if i := slices.IndexFunc(roundSteps, func(step time.Duration) bool { return step >= least }); i >= 0 {
		return roundSteps[i]
	}
	return least.Truncate(day) + day
}

// newPeriod starts on a round time, so that a chart does not change its shape as it moves on.
func newPeriod(from, to time.Time, leastStep time.Duration) period {
	step := roundStep(to.Sub(from), mostSteps, leastStep)
	return period{from.Truncate(step), to, step}
}

func (p period) steps() int { return max(1, int((p.to.Sub(p.from)-1)/p.step)+1) }

// args adds the period to a query's arguments.
func (p period) args(args pgx.NamedArgs) pgx.NamedArgs {
	args["from"], args["to"], args["step"] = p.from, p.to, p.step
	return args
}

// A choice is one of the periods that a page offers.
type choice struct {
	Name, Words string
	length      time.Duration
}

// choose returns the choice that a request names, or else the usual one.
func choose(r *http.Request, offered []choice, usual int) choice {
	if i := slices.IndexFunc(offered, func(c choice) bool { return c.Name == r.FormValue("last") }); i >= 0 {
		return offered[i]
	}
	return offered[usual]
}
