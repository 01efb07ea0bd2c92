package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/internal/read/plan/replay"
)

// A kind is a model, and the number of partitions into which each card is divided.
type kind struct {
	model string
	parts int
}

func (k kind) String() string {
	if k.parts > 1 {
		return fmt.Sprintf("%s/%d", k.model, k.parts)
	}
	return k.model
}

func compareKinds(a, b kind) int { return cmp.Or(cmp.Compare(a.model, b.model), a.parts-b.parts) }

// A host is a machine's GPUs of one kind, in the period. It is never changed, so that fleets can share it.
type host struct {
	name       string // empty if the plan adds it
	kind       kind
	partitions []string // Slurm's; with none, it is open to all
	steps      []step
	worked     int64 // the seconds that jobs really spent on it
}

// A step is what a host has from some time on, and how much of that the scheduler offers.
type step struct {
	at            int64
	gpus, offered int
}

// gpusAt counts those that it has, offered or not.
func (h *host) gpusAt(at int64) (gpus int) {
	for _, s := range h.steps {
		if s.at <= at {
			gpus = s.gpus
		}
	}
	return gpus
}

// isOpenTo takes the partitions that a job named, with commas between.
func (h *host) isOpenTo(partitions string) bool {
	if partitions == "" || len(h.partitions) == 0 {
		return true
	}
	return slices.ContainsFunc(strings.Split(partitions, ","), func(name string) bool {
		return slices.Contains(h.partitions, name)
	})
}

// dividedInto returns the same host with its cards divided, and open to all jobs.
func (h *host) dividedInto(parts int) *host {
	divided := &host{name: h.name, kind: kind{h.kind.model, parts}}
	for _, s := range h.steps {
		divided.steps = append(divided.steps, step{s.at, s.gpus * parts, s.offered * parts})
	}
	return divided
}

// kindsOf lists the kinds that some hosts have, in order.
func kindsOf(hosts []*host) (kinds []kind) {
	for _, h := range hosts {
		if !slices.Contains(kinds, h.kind) {
			kinds = append(kinds, h.kind)
		}
	}
	slices.SortFunc(kinds, compareKinds)
	return kinds
}

// remaining returns the hosts of a kind that are still there at the period's end.
// Those that were there for longest come first, and of those the least used.
func remaining(hosts []*host, k kind) (found []*host) {
	for _, h := range hosts {
		if h.kind == k && h.gpusAt(replay.Never) > 0 {
			found = append(found, h)
		}
	}
	slices.SortStableFunc(found, func(a, b *host) int {
		return cmp.Or(cmp.Compare(a.steps[0].at, b.steps[0].at), cmp.Compare(a.worked, b.worked))
	})
	return found
}

// usualSize is the number of GPUs that most hosts of a kind have, or else the larger.
func usualSize(hosts []*host, k kind) (usual int) {
	counts := map[int]int{}
	for _, h := range hosts {
		if h.kind != k {
			continue
		}
		size := slices.MaxFunc(h.steps, func(a, b step) int { return a.gpus - b.gpus }).gpus
		counts[size]++
		if cmp.Or(counts[size]-counts[usual], size-usual) > 0 {
			usual = size
		}
	}
	return usual
}
