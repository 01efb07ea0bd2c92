package plan

import (
	"cmp"
	"slices"

	"github.com/gpuledger/gpuledger/internal/read/plan/replay"
)

// NeverRun is the jobs of one model that a replay cannot run, for one reason.
type NeverRun struct {
	In        string  `json:"in"` // replay or plan
	Model     string  `json:"model"`
	Reason    string  `json:"reason"`
	IsUnknown bool    `json:"is_unknown"` // they might run, if more were known of them
	Jobs      int     `json:"jobs"`
	CardHours float64 `json:"card_hours"`
	Largest   string  `json:"largest_job"`

	largest float64
}

var obstacles = map[replay.Obstacle]string{
	replay.NoHost:        "no host of its model is left to it",
	replay.HostsTooSmall: "it needs more GPUs on one host than any has",
	replay.TooFewHosts:   "it needs more hosts than there are",
	replay.OutOfService:  "too few of its hosts were in service from its turn on",
}

func neverRun(all Compared[*outcome]) []NeverRun {
	if all.Plan == all.Replay {
		return all.Replay.neverRun("replay")
	}
	return append(all.Plan.neverRun("plan"), all.Replay.neverRun("replay")...)
}

func (o *outcome) neverRun(in string) (rows []NeverRun) {
	for i, t := range o.tasks {
		if o.starts[i].Obstacle == replay.None {
			continue
		}
		model, reason := t.kind.String(), cmp.Or(t.route.staysFor, obstacles[o.starts[i].Obstacle])
		n := slices.IndexFunc(rows, func(row NeverRun) bool { return row.Model == model && row.Reason == reason })
		if n < 0 {
			n = len(rows)
			rows = append(rows, NeverRun{In: in, Model: model, Reason: reason, IsUnknown: isDoubt(reason)})
		}

		row, hours := &rows[n], t.cardHours()
		row.Jobs++
		row.CardHours += hours
		if hours > row.largest {
			row.Largest, row.largest = t.label, hours
		}
	}
	slices.SortStableFunc(rows, func(a, b NeverRun) int { return cmp.Compare(b.CardHours, a.CardHours) })
	return rows
}

func (t task) cardHours() float64 { return t.hoursOf(t.gpus) }

// hoursOf is the card-hours of so many of its GPUs.
func (j *job) hoursOf(gpus int32) float64 {
	return float64(gpus) / float64(j.kind.parts) * float64(j.length) / 3600
}
