package plan

import (
	"cmp"
	"slices"

	"github.com/gpuledger/gpuledger/internal/read/plan/replay"
)

// Fleet is how the hosts of one model fared.
type Fleet struct {
	Model string `json:"model"`
	Compared[Use]
}

// Use is of the period, and counts a partition as its share of a card.
type Use struct {
	Hosts       int      `json:"hosts"`       // at its end
	Cards       float64  `json:"cards"`       // in service, on average
	Utilisation *float64 `json:"utilisation"` // the part of those that jobs held, from 0 to 1
	Stranded    float64  `json:"stranded"`    // the cards that were free while a job waited for the model, on average
	Cost        *float64 `json:"cost"`        // of all its cards, held or not
}

func (r *record) compareFleets(all Compared[*outcome]) (rows []Fleet) {
	for _, k := range kindsOf(slices.Concat(r.hosts, all.Plan.hosts)) {
		rows = append(rows, Fleet{k.String(), Compared[Use]{all.Real.use(k), all.Replay.use(k), all.Plan.use(k)}})
	}
	return rows
}

// A level counts GPUs and waiting jobs. With a time, it is a change of those counts.
type level struct {
	at                              int64
	present, offered, held, waiting int32
}

// levels lists how the counts of one kind change, in the order of time.
func (o *outcome) levels(k kind) []level {
	changes := make([]level, 0, 3*len(o.tasks)+len(o.hosts)+1)
	for _, h := range o.hosts {
		if h.kind != k {
			continue
		}
		var last step
		for _, s := range h.steps {
			changes = append(changes,
				level{at: s.at, present: int32(s.gpus - last.gpus), offered: int32(s.offered - last.offered)})
			last = s
		}
	}

	for i, t := range o.tasks {
		start := o.starts[i]
		if start.Obstacle != replay.None || o.ranOn(i) != k {
			continue
		}
		begins := level{at: start.At, held: t.gpus}
		if start.At > t.ready {
			changes = append(changes, level{at: t.ready, waiting: 1})
			begins.waiting = -1
		}
		changes = append(changes, begins, level{at: start.End, held: -t.gpus})
	}

	changes = slices.DeleteFunc(changes, func(change level) bool { return change.at >= o.until })
	changes = append(changes, level{at: o.until})
	slices.SortFunc(changes, func(a, b level) int { return cmp.Compare(a.at, b.at) })
	return changes
}

func (o *outcome) use(k kind) Use {
	var present, offered, held, stranded int64 // in GPU-seconds
	now := level{at: o.since}
	for _, change := range o.levels(k) {
		lasted := change.at - now.at
		present += lasted * int64(now.present)
		held += lasted * int64(now.held)
		// A job goes on when its host is drained, and its GPUs count as in service until it ends.
		offered += lasted * int64(max(now.offered, now.held))
		if now.waiting > 0 {
			stranded += lasted * int64(max(now.offered-now.held, 0))
		}

		now.at += lasted
		now.present += change.present
		now.offered += change.offered
		now.held += change.held
		now.waiting += change.waiting
	}

	oneCard := float64(int64(k.parts) * (o.until - o.since))
	u := Use{
		Hosts:    len(remaining(o.hosts, k)),
		Cards:    float64(offered) / oneCard,
		Stranded: float64(stranded) / oneCard,
	}
	if offered > 0 {
		u.Utilisation = new(float64(held) / float64(offered))
	}
	if price := o.models[k.model].CardHour; price != nil {
		u.Cost = new(*price * float64(present) / float64(k.parts) / 3600)
	}
	return u
}
