package plan

import (
	"cmp"
	"math"
	"slices"
)

// A scenario is a fleet, and what is asked of it.
type scenario struct {
	*record
	hosts []*host
	tasks []task // in the order in which they become ready
}

// A task is a job as a scenario has it.
type task struct {
	*job
	route       *route
	ready       int64
	hosts, gpus int32
}

// apply makes the scenario of some changes.
func (r *record) apply(c *changes) *scenario {
	s := &scenario{record: r, hosts: slices.Clone(r.hosts), tasks: make([]task, 0, len(r.jobs))}
	for _, b := range c.retired {
		s.remove(b)
	}
	for _, b := range c.added {
		s.add(b)
	}
	for _, d := range c.divided {
		for _, h := range s.remove(d.batch) {
			s.hosts = append(s.hosts, h.dividedInto(d.parts))
		}
	}

	routes := map[route]*route{}
	for i := range r.jobs {
		j := &r.jobs[i]
		way := r.route(j, c)
		if routes[way] == nil {
			routes[way] = new(way)
		}
		s.tasks = append(s.tasks, task{j, routes[way], j.ready, j.hosts, j.gpus})
	}

	s.grow(c.growth) // first, so that the same jobs are repeated whatever else changes
	if c.reclaimIdle {
		s.reclaim()
	}
	return s
}

func (s *scenario) reclaim() {
	for i := range s.tasks {
		t := &s.tasks[i]
		t.gpus -= t.untouched()
		t.hosts = min(t.hosts, t.gpus)
	}
	s.tasks = slices.DeleteFunc(s.tasks, func(t task) bool { return t.gpus == 0 })
}

// add gives the fleet hosts like most of their kind, from the period's start and open to all jobs.
func (s *scenario) add(b batch) {
	size := usualSize(s.record.hosts, b.kind)
	h := &host{kind: b.kind, steps: []step{{s.since, size, size}}}
	s.hosts = append(slices.Clip(s.hosts), slices.Repeat([]*host{h}, b.hosts)...)
}

// remove takes hosts out of the fleet, and returns them.
func (s *scenario) remove(b batch) (removed []*host) {
	wanted := map[*host]int{} // added hosts are all one value
	if b.hosts > 0 {
		candidates := remaining(s.hosts, b.kind)
		for _, h := range candidates[:min(b.hosts, len(candidates))] {
			wanted[h]++
		}
	}

	s.hosts = slices.DeleteFunc(s.hosts, func(h *host) bool {
		isTaken := h.kind == b.kind && (b.hosts == 0 || wanted[h] > 0)
		if isTaken {
			wanted[h]--
			removed = append(removed, h)
		}
		return isTaken
	})
	return removed
}

// untouched is how many of its GPUs a job is known never to have used.
func (j *job) untouched() int32 {
	if j.unusedPart == nil {
		return 0
	}
	const rounding = 0.02 // the part comes from hours, which have a little slack
	return min(int32(math.Floor(float64(j.gpus)**j.unusedPart+rounding)), j.gpus)
}

// grow repeats some tasks. For each model and size it picks them evenly, so that the mix stays as it was.
// A repeat comes between its original and the next task, so that busy and quiet times stay as they were too.
func (s *scenario) grow(growth float64) {
	if growth == 0 {
		return
	}
	gaps, nextAt := make([]int64, len(s.tasks)), map[kind]int64{}
	for i, t := range slices.Backward(s.tasks) {
		gaps[i] = cmp.Or(nextAt[t.kind], t.ready) - t.ready
		nextAt[t.kind] = t.ready
	}

	owed := map[group]float64{}
	for i, gap := range gaps {
		t := s.tasks[i]
		owed[t.group()] += growth
		copies := int64(math.Round(owed[t.group()]))
		owed[t.group()] -= float64(copies)

		for n := range copies {
			repeat := t
			repeat.ready += gap * (n + 1) / (copies + 1)
			s.tasks = append(s.tasks, repeat)
		}
	}
	slices.SortStableFunc(s.tasks, func(a, b task) int { return cmp.Compare(a.ready, b.ready) })
}
