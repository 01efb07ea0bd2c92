package replay

import (
	"math"
	"slices"
)

// Depth is how many of a queue's waiting jobs are tried. It is Slurm's default for bf_max_job_test.
const Depth = 500

// A queue is the waiting jobs that have the same options.
type queue struct {
	options []*option
	waiting []waiter
	hasNews bool // one of them may have become able to start

	// These are of the pass in progress.
	tried   int
	refused []need
}

type option struct {
	pools []*pool
	speed float64
	sizes []int // of its hosts, from the smallest
}

func (o *option) takes(length int64) int64 { return int64(math.Ceil(float64(length) / o.speed)) }

func (q *queue) add(pools []*pool, speed float64) {
	o := &option{pools: pools, speed: speed}
	for _, p := range pools {
		p.queues = append(p.queues, q)
		for _, h := range p.hosts {
			o.sizes = append(o.sizes, h.size)
		}
	}
	slices.Sort(o.sizes)
	q.options = append(q.options, o)
}

// obstacle is what would keep a job from starting even on an empty fleet.
func (q *queue) obstacle(job *Job) Obstacle {
	nearest := NoHost
	for _, o := range q.options {
		tooSmall, _ := slices.BinarySearch(o.sizes, job.mostOnAHost())
		switch large := len(o.sizes) - tooSmall; {
		case large >= int(job.Hosts):
			return None
		case large > 0:
			nearest = TooFewHosts
		case tooSmall > 0:
			nearest = max(nearest, HostsTooSmall)
		}
	}
	return nearest
}

func (q *queue) hasFreeGPU() bool {
	for _, o := range q.options {
		for _, p := range o.pools {
			if p.free > 0 {
				return true
			}
		}
	}
	return false
}

func (q *queue) reservationOf(job int) *reservation {
	for _, o := range q.options {
		for _, p := range o.pools {
			if p.reservation != nil && p.reservation.job == job {
				return p.reservation
			}
		}
	}
	return nil
}

// A waiter is a job in a queue.
type waiter struct {
	number int
	need
}

// A need is all that decides whether a job of some queue can start.
type need struct {
	hosts, gpus int32
	limit       int64
}

func (q *queue) join(number int, job *Job) {
	q.waiting = append(q.waiting, waiter{number, need{job.Hosts, int32(job.mostOnAHost()), max(job.Limit, job.Length)}})
	q.hasNews = q.hasNews || len(q.waiting) <= Depth
}

// skipHopeless passes over the jobs that need no less than one that was refused. It tells whether one is left to try.
func (q *queue) skipHopeless() bool {
	for end := min(len(q.waiting), Depth); q.tried < end; q.tried++ {
		if !q.waiting[q.tried].isAtLeastOneOf(q.refused) {
			return true
		}
	}
	return false
}

// isAtLeastOneOf begins with the last, since each refusal is of a need that is less than those before it in some way.
func (n need) isAtLeastOneOf(refused []need) bool {
	for i := len(refused) - 1; i >= 0; i-- {
		if least := refused[i]; n.limit >= least.limit && n.gpus >= least.gpus && n.hosts >= least.hosts {
			return true
		}
	}
	return false
}

// dropTried removes the job that is being tried. It moves those before it, since they are few.
func (q *queue) dropTried() {
	copy(q.waiting[1:], q.waiting[:q.tried])
	q.waiting = q.waiting[1:]
}
