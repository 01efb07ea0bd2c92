package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpuledger/gpuledger/internal/read/plan/replay"
)

// A Purchase is the fewest hosts of one model that meet the target, beyond those that the changes add.
type Purchase struct {
	Model string   `json:"model"`
	Hosts *int     `json:"hosts"`        // nil if no number does
	Wait  *Seconds `json:"wait_seconds"` // at the target's percentile, with them
	// Without is that wait with one host fewer. It is nil if none is added, or if jobs then never start.
	Without *Seconds `json:"wait_with_one_fewer_seconds"`
}

func (p Purchase) String() string {
	switch {
	case p.Hosts == nil:
		return "no number of hosts meets it"
	case *p.Hosts == 0:
		return fmt.Sprintf("met with no further host, at %s", p.Wait)
	case p.Without == nil:
		return fmt.Sprintf("add %s, for a wait of %s; with one fewer, jobs never start",
			plural(*p.Hosts, "host"), p.Wait)
	}
	return fmt.Sprintf("add %s, for a wait of %s; with one fewer it is %s", plural(*p.Hosts, "host"), p.Wait, p.Without)
}

// A trial replays, with more and more hosts of one kind, the tasks that these can make a difference to.
type trial struct {
	scenario
	kind  kind
	known map[int][]int64
}

func (s *scenario) newTrial(k kind) *trial {
	t := &trial{scenario: *s, kind: k, known: map[int][]int64{}}
	models := map[string]bool{k.model: true}
	for _, task := range s.tasks {
		if task.route.served.model == k.model {
			models[task.kind.model] = true
		}
	}

	t.tasks = nil
	for _, task := range s.tasks {
		if models[task.kind.model] {
			t.tasks = append(t.tasks, task)
		}
	}
	return t
}

// waits returns the sorted waits of the tasks that the kind serves. A task that never starts waits for ever.
func (t *trial) waits(ctx context.Context, added int) ([]int64, error) {
	if waits, isKnown := t.known[added]; isKnown {
		return waits, nil
	}
	larger := t.scenario
	larger.add(batch{t.kind, added})
	o, err := larger.replay(ctx)
	if err != nil {
		return nil, err
	}

	var waits []int64
	for i, task := range o.tasks {
		switch {
		case !task.isCounted || task.route.served != t.kind:
		case o.starts[i].Obstacle != replay.None:
			waits = append(waits, replay.Never)
		default:
			waits = append(waits, o.starts[i].At-task.ready)
		}
	}
	slices.Sort(waits)
	t.known[added] = waits
	return waits, nil
}

// served lists the kinds that serve a task whose wait counts, and of which hosts can be added.
func (s *scenario) served() []kind {
	isServed := map[kind]bool{}
	for _, t := range s.tasks {
		if t.isCounted {
			isServed[t.route.served] = true
		}
	}
	return slices.DeleteFunc(kindsOf(s.record.hosts), func(k kind) bool { return !isServed[k] })
}

// buyUntil adds the fewest hosts of each kind with which its jobs meet a target.
func (s *scenario) buyUntil(ctx context.Context, goal Target) (purchases []Purchase, err error) {
	for _, k := range s.served() {
		p, err := s.newTrial(k).fewest(ctx, goal)
		if err != nil {
			return nil, err
		}
		if p.Hosts != nil {
			s.add(batch{k, *p.Hosts})
		}
		purchases = append(purchases, p)
	}
	return purchases, nil
}

// fewest doubles the hosts until they meet the target, and then halves the gap to the last number that did not.
func (t *trial) fewest(ctx context.Context, goal Target) (Purchase, error) {
	p := Purchase{Model: t.kind.String()}
	tooFew, next := -1, 0
	for p.Hosts == nil || *p.Hosts > tooFew+1 {
		waits, err := t.waits(ctx, next)
		if err != nil {
			return p, err
		}

		if wait := waitAt(waits, goal.Percentile); wait != nil && *wait <= goal.Wait {
			p.Hosts, p.Wait = new(next), wait
		} else {
			tooFew, p.Without = next, wait
		}

		switch {
		case p.Hosts != nil:
			next = (tooFew + *p.Hosts) / 2
		case next == mostHosts:
			return Purchase{Model: p.Model}, nil
		default:
			next = min(max(2*next, 1), mostHosts)
		}
	}
	return p, nil
}
