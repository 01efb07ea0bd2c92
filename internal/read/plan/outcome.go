package plan

import (
	"context"
	"strings"

	"github.com/gpuledger/gpuledger/internal/read/plan/replay"
)

// An outcome is when each task of a scenario started.
type outcome struct {
	*scenario
	starts []replay.Start
}

// ranOn is the kind that a task was given.
func (o *outcome) ranOn(i int) kind { return o.tasks[i].route.places[o.starts[i].Option].kind }

// asItHappened is for the scenario with no change.
func (s *scenario) asItHappened() *outcome {
	o := &outcome{s, make([]replay.Start, len(s.tasks))}
	for i, t := range s.tasks {
		o.starts[i] = replay.Start{At: t.start, End: replay.Never, Option: ownPlace}
		if t.start != replay.Never {
			o.starts[i].End = t.start + t.length
		}
	}
	return o
}

func (s *scenario) replay(ctx context.Context) (*outcome, error) {
	site, pools := s.site()
	queues := map[*route]int32{}
	jobs := make([]replay.Job, len(s.tasks))
	for i, t := range s.tasks {
		queue, exists := queues[t.route]
		if !exists {
			queue = int32(len(site.Queues))
			queues[t.route] = queue
			site.Queues = append(site.Queues, t.route.options(pools))
		}
		jobs[i] = replay.Job{
			Ready: t.ready, Length: t.length, Limit: t.limit, Hosts: t.hosts, GPUs: t.gpus, Queue: queue,
		}
	}

	starts, err := replay.Run(ctx, site, jobs)
	return &outcome{s, starts}, err
}

// site puts the hosts that have the same kind and partitions in one pool. It returns one host of each.
func (s *scenario) site() (site replay.Site, pools []*host) {
	type likeness struct {
		kind
		partitions string
	}
	numbers := map[likeness]int{}
	for _, h := range s.hosts {
		like := likeness{h.kind, strings.Join(h.partitions, ",")}
		if _, exists := numbers[like]; !exists {
			numbers[like] = len(pools)
			pools = append(pools, h)
		}

		given := replay.Host{Pool: numbers[like]}
		for _, step := range h.steps {
			given.Steps = append(given.Steps, replay.Step{At: step.at, GPUs: step.offered})
		}
		site.Hosts = append(site.Hosts, given)
	}
	return site, pools
}

// options has one for each place, even if that is empty.
func (r *route) options(pools []*host) (options []replay.Option) {
	for _, p := range r.places {
		option := replay.Option{Speed: p.speed}
		for number, h := range pools {
			if h.kind == p.kind && h.isOpenTo(p.partition) {
				option.Pools = append(option.Pools, number)
			}
		}
		options = append(options, option)
	}
	return options
}
