package collector

import (
	"fmt"
	"sync"

	"golang.org/x/time/rate"
)

// What the probes of one user, and of all users, may take. Each is well above a busy node's use.
const (
	userConnections = 256
	allConnections  = 1024
	userMemory      = 128 << 20
	allMemory       = 256 << 20

	bytesPerSecond = 128 << 20 // 1.5 million launches

	// The bytes that are stored for good: names, observations and final totals.
	factsPerSecond = 256 << 10
	factsBurst     = 64 << 20
	messageBytes   = 4096 // the least that a message takes in the spool
)

// A quota is shared by the connections of one user, so that reconnecting gains nothing.
type quota struct {
	uid          uint32
	bytes, facts *rate.Limiter
	use
}

type use struct{ connections, memory int }

type quotas struct {
	mu    sync.Mutex
	users map[uint32]*quota
	all   use
}

func (qs *quotas) admit(uid uint32) (*quota, error) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.users == nil {
		qs.users = map[uint32]*quota{}
	}
	q := qs.users[uid]
	if q == nil {
		q = &quota{
			uid:   uid,
			bytes: rate.NewLimiter(bytesPerSecond, bytesPerSecond/8),
			facts: rate.NewLimiter(factsPerSecond, factsBurst),
		}
	}
	if q.connections >= userConnections || qs.all.connections >= allConnections {
		return nil, fmt.Errorf("the limit is %d connections for a user and %d in all", userConnections, allConnections)
	}

	qs.users[uid] = q
	q.connections++
	qs.all.connections++
	return q, nil
}

func (qs *quotas) leave(q *quota) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q.connections--
	qs.all.connections--
}

// hold counts a change in a sender's memory. It fails if that is growth past a limit.
func (qs *quotas) hold(q *quota, bytes int) error {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q.memory += bytes
	qs.all.memory += bytes
	if bytes > 0 && (q.memory > userMemory || qs.all.memory > allMemory) {
		return fmt.Errorf("the limit on memory is %d MiB for a user and %d MiB in all", userMemory>>20, allMemory>>20)
	}
	return nil
}

func (qs *quotas) forgetIdle() {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for uid, q := range qs.users {
		if q.connections == 0 && q.facts.Tokens() >= factsBurst {
			delete(qs.users, uid)
		}
	}
}
