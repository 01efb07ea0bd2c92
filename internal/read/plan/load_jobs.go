package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"
	"unique"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/read/plan/replay"
)

const (
	// mostJobs bounds a replay's memory, at about 4 GB.
	mostJobs = 10_000_000
	// mostTasks of a waiting array count, so that no one submission can use that up.
	mostTasks = 10_000
	// usualLimit, in seconds, stands for the run of a waiting job that has no time limit.
	usualLimit = 3600
)

// A job is one that held or wanted GPUs in the period. One that ran at its start is taken to begin there.
type job struct {
	label     string
	kind      kind
	partition string

	ready, start  int64 // start is replay.Never while it waits
	length, limit int64
	hosts, gpus   int32
	isRecorded    bool // the scheduler told when it was submitted
	isCounted     bool // its real wait is known, and began in the period

	// The rest is nil where it is unknown, or was not needed.
	unusedPart *float64 // of its GPUs, which it never touched
	peakVRAM   *int64
	fitsParts  *int  // the finest division of a card that it fits; 1 for none
	loads      *bool // whether its code loads on the model to which jobs are to move
}

func (r *record) loadJobs(c *changes) error {
	rows := r.query("jobs", pgx.NamedArgs{
		"needs_usage": c.reclaimIdle || c.moveTo != nil || len(c.divided) > 0,
		"needs_fit":   len(c.divided) > 0,
		"processor":   r.models[c.moveModel()].Processor,
	})
	var (
		j                     job
		host, model, outcome  string
		ready                 time.Time
		start, lastSeen       *time.Time
		tasks                 int
		finder                = newKindFinder(r.hosts)
		lastKnown, countedAny = r.since, false
	)
	columns := []any{
		&j.label, &j.partition, &host, &model, &outcome, &ready, &start, &lastSeen, &j.limit, &tasks,
		&j.hosts, &j.gpus, &j.unusedPart, &j.peakVRAM, &j.fitsParts, &j.loads,
	}

	_, err := pgx.ForEachRow(rows, columns, func() error {
		if r.leavesOut(outcome, j.gpus) {
			return nil
		}
		tasks = min(tasks, mostTasks)
		if float64(len(r.jobs)+tasks)*(1+c.growth) > mostJobs {
			return refuse("a plan replays at most %s jobs: choose a shorter period", count(mostJobs))
		}

		j.ready, j.start, j.length = max(ready.Unix(), r.since), replay.Never, cmp.Or(j.limit, usualLimit)
		if start != nil {
			j.start = max(start.Unix(), r.since)
			j.length = max(lastSeen.Unix()-j.start, 1)
			lastKnown = max(lastKnown, j.start+j.length)
		}
		j.isRecorded = outcome != ""
		j.isCounted = outcome == "started" && ready.Unix() >= r.since
		countedAny = countedAny || j.isCounted
		j.partition = unique.Make(j.partition).Value()
		finder.place(&j, host, model)

		for range tasks {
			r.jobs = append(r.jobs, j)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("read the jobs: %w", err)
	}
	if !countedAny {
		return refuse("no job that was submitted to %s in the period has started: choose a longer one", r.cluster)
	}

	r.until = min(r.until, lastKnown)
	return nil
}

// leavesOut counts the jobs that cannot be replayed.
func (r *record) leavesOut(outcome string, gpus int32) bool {
	switch {
	case outcome == "cancelled":
		r.gaveUp++
	case outcome == "unknown":
		r.lostSight++
	case gpus == 0:
		r.withoutSize++
	default:
		return false
	}
	return true
}

// A kindFinder tells which kind of GPU each job is for.
type kindFinder struct {
	all       []*host
	named     map[string][]*host
	sizes     map[kind]int
	likeliest map[[2]string]kind // by model and partition
}

func newKindFinder(hosts []*host) *kindFinder {
	f := &kindFinder{all: hosts, named: map[string][]*host{}, sizes: map[kind]int{}, likeliest: map[[2]string]kind{}}
	for _, h := range hosts {
		f.named[h.name] = append(f.named[h.name], h)
	}
	for _, k := range kindsOf(hosts) {
		f.sizes[k] = usualSize(hosts, k)
	}
	return f
}

// place gives a job the kind of its host, and a number of hosts if it has none.
func (f *kindFinder) place(j *job, hostName, model string) {
	var found *host
	for _, h := range f.named[hostName] {
		if found == nil || h.gpusAt(j.start) > 0 && (h.kind.model == model || found.gpusAt(j.start) == 0) {
			found = h
		}
	}
	if found != nil {
		j.kind = found.kind
	} else {
		j.kind = f.guess(model, j.partition)
	}

	// A request for one node may mean one or more.
	if size := int32(f.sizes[j.kind]); found == nil && size > 0 {
		j.hosts = max(j.hosts, (j.gpus-1)/size+1)
	}
	j.hosts = min(max(j.hosts, 1), j.gpus)
}

// guess returns the kind of which a partition has most hosts, among those of the job's model if it has one.
func (f *kindFinder) guess(model, partition string) kind {
	key := [2]string{model, partition}
	if k, isKnown := f.likeliest[key]; isKnown {
		return k
	}

	takesAny := slices.Contains([]string{"", "any", "unknown"}, model)
	best, counts := kind{cmp.Or(model, "unknown"), 1}, map[kind]int{}
	for _, h := range f.all {
		if h.isOpenTo(partition) && (takesAny || h.kind.model == model) {
			counts[h.kind]++
			if counts[h.kind] > counts[best] {
				best = h.kind
			}
		}
	}
	f.likeliest[key] = best
	return best
}
