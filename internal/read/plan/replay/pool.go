package replay

import (
	"math"
	"slices"
)

// atOnce is earlier than any time.
const atOnce = math.MinInt64

type host struct {
	number  int
	pool    *pool
	size    int     // the most that it ever offers
	offered int     // now
	due     []int64 // for each GPU that is held, when it is expected back; the latest first

	free, place int // where it is in its pool's byFree
	isReserved  bool
}

// readyAt is when so many of its GPUs will be free, if no further job starts there.
func (h *host) readyAt(gpus int) int64 {
	mayStay := h.offered - gpus
	switch {
	case mayStay < 0:
		return Never
	case mayStay >= len(h.due):
		return atOnce
	}
	return h.due[mayStay]
}

func (h *host) take(gpus int, due int64) {
	place := 0
	for place < len(h.due) && h.due[place] > due {
		place++
	}
	for range gpus {
		h.due = slices.Insert(h.due, place, due)
	}

	h.pool.refile(h)
	if h.isReserved {
		h.pool.reservation.findLatest()
	}
}

func (h *host) release(gpus int, due int64) {
	place := slices.Index(h.due, due)
	h.due = slices.Delete(h.due, place, place+gpus)

	h.pool.refile(h)
	h.pool.tellQueues()
	if r := h.pool.reservation; r != nil {
		r.improve(h)
	}
}

func (h *host) offer(gpus int) {
	h.offered = gpus

	h.pool.refile(h)
	h.pool.tellQueues()
	if r := h.pool.reservation; r != nil {
		r.cancel()
	}
}

// A pool is hosts that are open to the same jobs.
type pool struct {
	hosts       []*host
	byFree      [][]*host // by how many GPUs they have free
	free        int       // in all
	queues      []*queue
	reservation *reservation
}

func (p *pool) add(h *host) {
	for len(p.byFree) <= h.size {
		p.byFree = append(p.byFree, nil)
	}
	p.hosts = append(p.hosts, h)
	h.place = len(p.byFree[0])
	p.byFree[0] = append(p.byFree[0], h)
}

// refile moves a host to the list of those that have as many GPUs free.
func (p *pool) refile(h *host) {
	old := p.byFree[h.free]
	last := old[len(old)-1]
	old[h.place], last.place = last, h.place
	p.byFree[h.free] = old[:len(old)-1]
	p.free -= h.free

	h.free = max(h.offered-len(h.due), 0)
	h.place = len(p.byFree[h.free])
	p.byFree[h.free] = append(p.byFree[h.free], h)
	p.free += h.free
}

func (p *pool) tellQueues() {
	for _, q := range p.queues {
		q.hasNews = true
	}
}
