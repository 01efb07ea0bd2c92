package replay

// A reservation keeps hosts for the first job that waits for some pools. A pool has at most one.
type reservation struct {
	job    int
	gpus   int // on each host
	pools  []*pool
	hosts  []*host
	at     int64 // when the last of them is ready
	latest int   // which that is
}

// reserve gives a job a reservation, in the first option in which no earlier job is in its way.
func (s *scheduler) reserve(number int, q *queue) {
	if q.reservationOf(number) != nil {
		return
	}

	for _, o := range q.options {
		var unclaimed []*pool
		for _, p := range o.pools {
			if p.reservation == nil || p.reservation.job > number {
				unclaimed = append(unclaimed, p)
			}
		}
		if unclaimed == nil {
			continue
		}

		if r := soonest(&s.jobs[number], unclaimed); r != nil {
			r.job = number
			r.claim()
			return
		}
	}
}

// soonest picks the hosts that will be ready for a job first. It returns nil if too few are in service.
func soonest(job *Job, pools []*pool) *reservation {
	r := &reservation{gpus: job.mostOnAHost(), pools: pools, at: Never}
	for _, p := range pools {
		for _, h := range p.hosts {
			if h.readyAt(r.gpus) >= r.at {
				continue
			}

			if len(r.hosts) < int(job.Hosts) {
				r.hosts = append(r.hosts, h)
			} else {
				r.hosts[r.latest] = h
			}
			if len(r.hosts) == int(job.Hosts) {
				r.findLatest()
			}
		}
	}

	if r.at == Never {
		return nil
	}
	return r
}

func (r *reservation) findLatest() {
	r.at = atOnce
	for n, h := range r.hosts {
		if at := h.readyAt(r.gpus); at > r.at {
			r.at, r.latest = at, n
		}
	}
}

// claim takes the pools from any later job.
func (r *reservation) claim() {
	for _, p := range r.pools {
		if p.reservation != nil {
			p.reservation.cancel()
		}
		p.reservation = r
	}
	for _, h := range r.hosts {
		h.isReserved = true
	}
}

func (r *reservation) cancel() {
	for _, h := range r.hosts {
		h.isReserved = false
	}
	for _, p := range r.pools {
		p.reservation = nil
		p.tellQueues()
	}
}

// improve takes note that a host of its pools has become ready sooner.
func (r *reservation) improve(h *host) {
	if !h.isReserved {
		if h.readyAt(r.gpus) >= r.at {
			return
		}
		r.hosts[r.latest].isReserved = false
		r.hosts[r.latest], h.isReserved = h, true
	}
	r.findLatest()
}

// allows tells whether a job may hold so many GPUs of a reserved host until it is due.
func (r *reservation) allows(job int, h *host, gpus int, due int64) bool {
	return job <= r.job || due <= r.at || h.readyAt(r.gpus+gpus) <= r.at
}
