package replay

import "slices"

// schedule starts all that can start now.
func (s *scheduler) schedule() {
	for slices.ContainsFunc(s.queues, func(q *queue) bool { return q.hasNews }) {
		s.pass()
	}
}

// pass tries the jobs of the queues that have news, in the order in which they came. It breaks off when a job with a
// reservation starts, since the hosts that it did not take are news for earlier jobs too.
func (s *scheduler) pass() {
	s.active = s.active[:0]
	for _, q := range s.queues {
		if q.hasNews && len(q.waiting) > 0 {
			q.tried, q.refused = 0, q.refused[:0]
			s.active = append(s.active, q)
		}
		q.hasNews = false
	}

	for q := s.next(); q != nil; q = s.next() {
		number := q.waiting[q.tried].number
		if refused, hasStarted := s.try(number, q); !hasStarted {
			s.reserve(number, q)
			q.refused = append(q.refused, refused)
			q.tried++
			continue
		}

		q.dropTried()
		if r := q.reservationOf(number); r != nil {
			r.cancel()
			for _, unfinished := range s.active {
				unfinished.hasNews = true
			}
			return
		}
	}
}

// next returns the queue whose job is to be tried next, or nil.
func (s *scheduler) next() (first *queue) {
	for _, q := range s.active {
		if !q.hasFreeGPU() || !q.skipHopeless() {
			continue
		}
		if first == nil || q.waiting[q.tried].number < first.waiting[first.tried].number {
			first = q
		}
	}
	return first
}

// try starts a job if it can. Otherwise it returns a need that it now knows cannot be met.
func (s *scheduler) try(number int, q *queue) (refused need, hasStarted bool) {
	refused = q.waiting[q.tried].need
	isAboutTime := false
	for n, o := range q.options {
		isEnough, metReserved := s.choose(number, o)
		if isEnough {
			s.start(number, n, o)
			return need{}, true
		}
		isAboutTime = isAboutTime || metReserved
	}

	if !isAboutTime {
		refused.limit = 0
	}
	return refused, false
}

// choose looks for hosts on which a job may start now, the fullest first.
func (s *scheduler) choose(number int, o *option) (isEnough, metReserved bool) {
	job := &s.jobs[number]
	gpus, due := job.mostOnAHost(), s.due(job, o)
	s.chosen = s.chosen[:0]
	if len(o.sizes) == 0 {
		return false, false
	}

	for free := gpus; free <= o.sizes[len(o.sizes)-1]; free++ {
		for _, p := range o.pools {
			if free >= len(p.byFree) {
				continue
			}
			for _, h := range p.byFree[free] {
				if h.isReserved && !p.reservation.allows(number, h, gpus, due) {
					metReserved = true
					continue
				}
				s.chosen = append(s.chosen, h)
				if len(s.chosen) == int(job.Hosts) {
					return true, metReserved
				}
			}
		}
	}
	return false, metReserved
}
