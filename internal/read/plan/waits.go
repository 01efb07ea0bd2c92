package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gpuledger/gpuledger/internal/read/plan/replay"
)

// Waits are those of the jobs that really ran on one model and had one size, wherever a replay put them.
type Waits struct {
	Model string `json:"model"`
	GPUs  string `json:"gpus"` // a range, or all
	Compared[Percentiles]
}

// Percentiles are of the jobs that started.
type Percentiles struct {
	Jobs int      `json:"jobs"`
	P50  *Seconds `json:"p50_seconds"`
	P95  *Seconds `json:"p95_seconds"`
}

// Seconds is a length of time.
type Seconds int64

func (s Seconds) String() string {
	switch {
	case s < 60:
		return fmt.Sprintf("%d s", s)
	case s < 3570:
		return fmt.Sprintf("%d min", (s+30)/60)
	case s < 72*3600:
		return fmt.Sprintf("%.1f h", float64(s)/3600)
	}
	return fmt.Sprintf("%.1f d", float64(s)/86400)
}

const allSizes = "all"

// The sizes are those of the question queue. The first stands for all of them.
var (
	sizeNames = []string{allSizes, "1", "2-4", "5-8", "9-64", "65+"}
	sizeEnds  = []int32{0, 1, 4, 8, 64}
)

// A group is the jobs of one kind and size.
type group struct {
	kind
	size int
}

func (j *job) group() group {
	size, _ := slices.BinarySearch(sizeEnds, j.gpus)
	return group{j.kind, size}
}

// waits has those of the jobs that count and started, for each group.
func (o *outcome) waits() map[group][]int64 {
	waits := map[group][]int64{}
	for i, t := range o.tasks {
		if start := o.starts[i]; t.isCounted && start.Obstacle == replay.None {
			for _, g := range []group{t.group(), {kind: t.kind}} {
				waits[g] = append(waits[g], start.At-t.ready)
			}
		}
	}
	return waits
}

func compareWaits(all Compared[*outcome]) (rows []Waits) {
	happened, replayed, planned := all.Real.waits(), all.Replay.waits(), all.Plan.waits()
	byKindAndSize := func(a, b group) int { return cmp.Or(compareKinds(a.kind, b.kind), a.size-b.size) }
	for _, g := range slices.SortedFunc(maps.Keys(happened), byKindAndSize) {
		rows = append(rows, Waits{g.String(), sizeNames[g.size], Compared[Percentiles]{
			percentiles(happened[g]), percentiles(replayed[g]), percentiles(planned[g]),
		}})
	}
	return rows
}

// percentiles sorts the waits.
func percentiles(waits []int64) Percentiles {
	slices.Sort(waits)
	return Percentiles{len(waits), waitAt(waits, 50), waitAt(waits, 95)}
}

// waitAt is the shortest wait that so many percent of some sorted waits do not exceed.
// It is nil if there are none, or if that job never starts.
func waitAt(sorted []int64, percent int) *Seconds {
	rank := int(math.Ceil(float64(len(sorted)*percent) / 100))
	if rank == 0 || sorted[rank-1] == replay.Never {
		return nil
	}
	return new(Seconds(sorted[rank-1]))
}

// Accuracy is how much longer a model's waits are in the replay of the fleet as it was than they really were.
type Accuracy struct {
	Model     string   `json:"model"`
	P50       *Seconds `json:"p50_off_seconds"`
	P95       *Seconds `json:"p95_off_seconds"`
	IsTrusted bool     `json:"is_trusted"`
}

// A replay is trusted if both percentiles are off by no more than the larger of these.
const (
	trustedPart         = 0.25
	trustedOff  Seconds = 600
)

func accuracy(waits []Waits) (models []Accuracy) {
	for _, w := range waits {
		if w.GPUs != allSizes {
			continue
		}
		a := Accuracy{Model: w.Model}
		if w.Replay.Jobs > 0 {
			a.P50, a.P95 = new(*w.Replay.P50-*w.Real.P50), new(*w.Replay.P95-*w.Real.P95)
			a.IsTrusted = isNear(*a.P50, *w.Real.P50) && isNear(*a.P95, *w.Real.P95) &&
				w.Replay.Jobs*100 >= w.Real.Jobs*99
		}
		models = append(models, a)
	}
	return models
}

func isNear(off, really Seconds) bool {
	return max(off, -off) <= max(trustedOff, Seconds(trustedPart*float64(really)))
}

func (a Accuracy) String() string {
	if a.P50 == nil {
		return "no job starts in the replay"
	}
	words := func(off Seconds) string {
		switch {
		case off < 0:
			return (-off).String() + " too short"
		case off > 0:
			return off.String() + " too long"
		}
		return "exact"
	}
	return fmt.Sprintf("p50 is %s, and p95 is %s", words(*a.P50), words(*a.P95))
}
