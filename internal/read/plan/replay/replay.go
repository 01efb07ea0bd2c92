// Package replay schedules jobs on hosts: first come, first served, with backfill.
//
// The first job that waits for a pool has the hosts reserved that its time limits will free soonest. A later job may
// start before it, if that cannot delay it. Times are in seconds. The same input always gives the same starts.
package replay

import (
	"cmp"
	"container/heap"
	"context"
	"math"
	"slices"
)

// Never is later than any time.
const Never = math.MaxInt64

// A Site is the hosts, and which of them each queue's jobs may use.
type Site struct {
	Hosts  []Host
	Queues [][]Option // the preferred option first
	// Placed, if not nil, is told what each job is given on each of its hosts.
	Placed func(job, host, gpus int)
}

// A Host offers nothing before its first step. A job that runs when GPUs are withdrawn runs to its end.
type Host struct {
	Pool  int // hosts that are open to the same jobs share one; they are numbered from 0
	Steps []Step
}

// A Step is how many GPUs a host offers from some time on.
type Step struct {
	At   int64
	GPUs int
}

// An Option is some pools, of which one job may use several at once.
type Option struct {
	Pools []int
	Speed float64 // how many times as fast a job runs there
}

// A Job has its GPUs spread evenly over its hosts. It has at least one of each, and runs for a second or more.
type Job struct {
	Ready  int64
	Length int64
	Limit  int64 // what the scheduler expects it to take, if that is more
	Hosts  int32
	GPUs   int32
	Queue  int32
}

// mostOnAHost is the larger of its shares, where they differ.
func (j *Job) mostOnAHost() int { return int((j.GPUs-1)/j.Hosts + 1) }

// share is how many GPUs it has on the nth of its hosts.
func (j *Job) share(n int) int { return (int(j.GPUs)-1-n)/int(j.Hosts) + 1 }

// A Start is what became of a job.
type Start struct {
	At, End int64 // Never if it has an obstacle
	Option  int32
	Obstacle
}

// An Obstacle is why a job never starts.
type Obstacle int32

// The later ones are nearer to a start.
const (
	None Obstacle = iota
	NoHost
	HostsTooSmall
	TooFewHosts
	OutOfService // there were enough, but not from its turn on
)

// A scheduler is the state of one replay.
type scheduler struct {
	now     int64
	jobs    []Job
	starts  []Start
	queues  []*queue
	running running
	placed  func(job, host, gpus int)

	// These keep their memory from one use to the next.
	chosen []*host
	active []*queue
}

// A change is a step of one host.
type change struct {
	Step
	host *host
}

// Run returns a start for each job. The jobs must be in the order in which they became ready.
func Run(ctx context.Context, site Site, jobs []Job) ([]Start, error) {
	s := &scheduler{jobs: jobs, starts: make([]Start, len(jobs)), placed: site.Placed}
	changes := s.build(site)

	for arrived, round := 0, 0; ; round++ {
		if round%4096 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}

		s.now = Never
		if arrived < len(jobs) {
			s.now = jobs[arrived].Ready
		}
		if len(changes) > 0 {
			s.now = min(s.now, changes[0].At)
		}
		if len(s.running) > 0 {
			s.now = min(s.now, s.running[0].end)
		}
		if s.now == Never {
			return s.starts, nil
		}

		for len(s.running) > 0 && s.running[0].end == s.now {
			s.finish(heap.Pop(&s.running).(*run))
		}
		for ; len(changes) > 0 && changes[0].At == s.now; changes = changes[1:] {
			changes[0].host.offer(changes[0].GPUs)
		}
		for ; arrived < len(jobs) && jobs[arrived].Ready == s.now; arrived++ {
			s.submit(arrived)
		}
		s.schedule()
	}
}

// build makes the pools and the queues, and returns the hosts' steps in order.
func (s *scheduler) build(site Site) (changes []change) {
	pools := map[int]*pool{}
	poolOf := func(number int) *pool {
		if pools[number] == nil {
			pools[number] = &pool{}
		}
		return pools[number]
	}

	for number, given := range site.Hosts {
		h := &host{number: number, pool: poolOf(given.Pool)}
		for _, step := range given.Steps {
			h.size = max(h.size, step.GPUs)
			changes = append(changes, change{step, h})
		}
		h.pool.add(h)
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.At, b.At) })

	for _, options := range site.Queues {
		q := &queue{}
		for _, given := range options {
			var open []*pool
			for _, number := range given.Pools {
				open = append(open, poolOf(number))
			}
			q.add(open, given.Speed)
		}
		s.queues = append(s.queues, q)
	}
	return changes
}

func (s *scheduler) submit(number int) {
	job := &s.jobs[number]
	q := s.queues[job.Queue]
	obstacle := q.obstacle(job)
	s.starts[number] = Start{At: Never, End: Never, Obstacle: cmp.Or(obstacle, OutOfService)}
	if obstacle == None {
		q.join(number, job)
	}
}

// start gives a job the hosts that were chosen for it.
func (s *scheduler) start(number, optionNumber int, o *option) {
	job := &s.jobs[number]
	r := &run{job: job, end: s.now + o.takes(job.Length), due: s.due(job, o), hosts: slices.Clone(s.chosen)}
	for n, h := range r.hosts {
		h.take(job.share(n), r.due)
		if s.placed != nil {
			s.placed(number, h.number, job.share(n))
		}
	}
	heap.Push(&s.running, r)
	s.starts[number] = Start{At: s.now, End: r.end, Option: int32(optionNumber)}
}

// due is when a job that starts now is expected to end.
func (s *scheduler) due(job *Job, o *option) int64 {
	return s.now + o.takes(max(job.Limit, job.Length))
}

func (s *scheduler) finish(r *run) {
	for n, h := range r.hosts {
		h.release(r.job.share(n), r.due)
	}
}

// A run is a job that holds its GPUs.
type run struct {
	job      *Job
	end, due int64
	hosts    []*host
}

// running is a heap, with the run that ends next on top.
type running []*run

func (r running) Len() int           { return len(r) }
func (r running) Less(i, j int) bool { return r[i].end < r[j].end }
func (r running) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r *running) Push(item any)     { *r = append(*r, item.(*run)) }

func (r *running) Pop() any {
	last := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return last
}
