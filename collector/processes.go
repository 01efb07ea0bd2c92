package collector

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/gpuledger/gpuledger/collector/internal/gate"
	"github.com/gpuledger/gpuledger/collector/internal/process"
	"github.com/gpuledger/gpuledger/schema"
)

// maxProcesses is far above what a GPU node runs, and bounds the collector's memory.
const maxProcesses = 4096

// clockTick is the unit of a process's start time in /proc.
const clockTick = 10 * time.Millisecond

// processSource follows every process that has the driver open or that another source asks for.
type processSource struct {
	*collector
	slurm   *slurmSource
	kube    *kubeSource
	listing gate.Gate[[]int32]
	clients []int32
	byPID   map[int32]*tracked
	// live is the processes that have been read, oldest first, with those that ended in this scan.
	live []*tracked
}

// A tracked process. Its slices, maps and pointers are replaced and never changed in place.
type tracked struct {
	facts
	mapped   []process.Mapping // set only during a scan in which they were read
	isLeader bool
	touched  bool // it was read in this scan
	sent     *schema.Process
	seenAt   time.Duration
	schedule schedule
	gate     gate.Gate[facts]
	problem  error
}

// watch follows a process from this scan on, even if it never opens the driver. It returns
// nil if there are too many. The process is known once its StartTicks and Command are set.
func (p *processSource) watch(pid int32) *tracked {
	if p.byPID[pid] == nil && len(p.byPID) < maxProcesses {
		p.byPID[pid] = &tracked{facts: facts{Process: schema.Process{ProcessID: schema.ProcessID{PID: pid}}}}
	}
	return p.byPID[pid]
}

// leaders returns the processes that already stand for a task or a container.
func (p *processSource) leaders() map[int32]bool {
	leaders := make(map[int32]bool, len(p.byPID))
	for pid, t := range p.byPID {
		leaders[pid] = t.isLeader
	}
	return leaders
}

func (p *processSource) watchLeaders(pids []int32) {
	for _, pid := range pids {
		if t := p.watch(pid); t != nil {
			t.isLeader = true
		}
	}
}

// scan reports the gravest of its failures: without a whole listing, no GPU is known to be unused.
func (p *processSource) scan(s *scan) error {
	listingErr := p.list(s)
	changed, processErr := p.updateAll(s)
	if resendAll := s.fresh || s.isRedated; changed || resendAll {
		p.sendChanges(resendAll)
	}

	if listingErr != nil {
		return listingErr
	}
	return partial(processErr)
}

// list watches each of the driver's clients. If they cannot be listed, the last list stands.
func (p *processSource) list(s *scan) error {
	clients, err := p.listing.Do(s.timeout, p.kfd.Clients)
	if err == nil {
		p.clients = clients
	}

	allWatched := true
	for _, pid := range p.clients {
		if p.watch(pid) == nil {
			allWatched = false
		}
	}

	if err == nil && len(p.clients) > 0 {
		err = p.proc.CheckNamespace()
	}
	if err == nil && !allWatched {
		return codedError{fmt.Errorf("more than %d processes: the rest are not recorded", maxProcesses), codeTooMany}
	}
	return err
}

// updateAll rereads the processes that are due. It reports whether any may have changed, and the last that failed.
func (p *processSource) updateAll(s *scan) (changed bool, problem error) {
	timeout := s.timeout
	p.live = p.live[:0]
	for _, pid := range slices.Sorted(maps.Keys(p.byPID)) {
		t := p.byPID[pid]
		wasHung := errors.Is(t.problem, gate.ErrHung)
		if p.update(s, t, timeout) {
			changed = true
		}
		if errors.Is(t.problem, gate.ErrHung) && !wasHung {
			timeout = s.timeout / 20 // many hang together, as when a file server does
		}

		if t.problem != nil {
			// An ingester of release 0.1 drops the code, and its rows later get theirs by this first word.
			problem = fmt.Errorf("process %d: %w", pid, t.problem)
		}
		if t.Command != nil {
			p.live = append(p.live, t)
		}
	}

	slices.SortStableFunc(p.live, func(a, b *tracked) int { return cmp.Compare(a.StartTicks, b.StartTicks) })
	return changed, problem
}

// update rereads a process if that is due, and reports whether anything may have changed.
func (p *processSource) update(s *scan, t *tracked, timeout time.Duration) bool {
	_, isClient := slices.BinarySearch(p.clients, t.PID)
	t.mapped = nil
	t.touched = false

	depth := t.schedule.due(s, t.PID, isClient)
	isDue := depth != none || errors.Is(t.problem, gate.ErrHung)
	if !isDue && (isClient || exists(p.proc.Path(t.PID, ""))) {
		t.seenAt = s.uptime
		return false
	}

	// The gate may outlast this scan, so it gets copies.
	known := t.facts
	topology := p.topology.current
	read, err := t.gate.Do(timeout, func() (facts, error) { return p.read(known, topology, isClient, depth) })
	if errors.Is(err, process.ErrGone) {
		delete(p.byPID, t.PID)
		t.EndedNS = new(int64(t.seenAt))
		t.problem = nil
		t.touched = true
		return true
	}
	if err != nil {
		t.problem = err
		return false
	}

	if known.Command == nil {
		startedAt := time.Duration(read.StartTicks) * clockTick
		t.schedule.start(s, s.uptime-startedAt, p.Interval)
	}
	t.facts = read
	t.seenAt = s.uptime
	t.problem = read.unreadable
	t.touched = true
	t.mapped = read.mappings
	t.mappings = nil
	return true
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (p *processSource) sendChanges(resendAll bool) {
	var changes []schema.Process
	siblings := p.slurm.identify(p.live)
	for _, t := range p.live {
		if !t.touched && !resendAll && !siblings.changes(t) {
			continue
		}
		p.attribute(t, siblings)
		if resendAll || t.sent == nil || !reflect.DeepEqual(*t.sent, t.Process) {
			changes = append(changes, t.Process)
			t.sent = new(t.Process)
		}
	}
	emit(p.collector, schema.Facts, changes...)
}
