package codeobject

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/gpuledger/gpuledger/schema"
)

const (
	maxWorkers = 8
	// Of one process. PyTorch maps about 400 files, 30 of them with GPU code.
	maxFiles     = 2048
	maxPlugins   = 64
	maxListBytes = 128 << 10

	// Reading may take 0.2% of a core, and save up for ten seconds of it.
	cpuPerSecond = 2 * time.Millisecond
	cpuBurst     = 10 * time.Second
)

// Watcher keeps what each process has mapped. Files are read in the background, by one
// worker for each user, so a hung file system holds up neither a scan nor other users.
type Watcher struct {
	reader Reader
	budget *rate.Limiter // microseconds of CPU time
	seed   maphash.Seed

	mu        sync.Mutex
	processes map[schema.ProcessID]*watched
	workers   map[uint32]bool // by uid
	failure   error
}

// Deleted ends the path of a file that has been deleted, as in /proc.
const Deleted = " (deleted)"

// Mapped is one reading of a process's memory map.
type Mapped struct {
	ID    schema.ProcessID
	Dir   string // /proc/PID
	UID   uint32
	Env   map[string]string
	Paths []string
}

type watched struct {
	Mapped  // Paths holds those still to be read
	seen    map[uint64]bool
	record  schema.Binaries
	bytes   int
	changed bool
}

// NewWatcher returns a watcher of no processes.
func NewWatcher() *Watcher {
	return &Watcher{
		budget:    rate.NewLimiter(rate.Limit(cpuPerSecond.Microseconds()), int(cpuBurst.Microseconds())),
		seed:      maphash.MakeSeed(),
		processes: map[schema.ProcessID]*watched{},
		workers:   map[uint32]bool{},
	}
}

// See notes the files that are new in a process. What is later unmapped stays on its record.
func (w *Watcher) See(now Mapped) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.processes[now.ID]
	if p == nil {
		p = &watched{seen: map[uint64]bool{}, record: schema.Binaries{ProcessID: now.ID, Binaries: []schema.Binary{}}}
		w.processes[now.ID] = p
	}

	paths := now.Paths
	now.Paths = p.Paths
	p.Mapped = now
	for _, file := range paths {
		hash := maphash.String(w.seed, strings.TrimSuffix(file, Deleted))
		if !p.seen[hash] && len(p.seen) < maxFiles {
			p.seen[hash] = true
			p.Paths = append(p.Paths, strings.Clone(file))
		}
	}
	p.notePlugins(paths)
}

// Resend makes the next call of Changed return every record that has content.
func (w *Watcher) Resend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range w.processes {
		p.changed = len(p.record.Binaries) > 0 || p.record.Plugins != nil
	}
}

// Changed starts what reading is due, waits for it at most so long, and returns the records
// that changed since the last call. It forgets the processes that are no longer alive.
func (w *Watcher) Changed(wait time.Duration, alive func(schema.ProcessID) bool) ([]schema.Binaries, error) {
	deadline, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	for started := w.start(); len(started) > 0; started = w.start() {
		for _, done := range started {
			select {
			case <-done:
			case <-deadline.Done():
			}
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	var records []schema.Binaries
	for id, p := range w.processes {
		if p.changed {
			record := p.record
			record.Binaries = slices.Clone(record.Binaries)
			slices.SortStableFunc(record.Binaries, func(a, b schema.Binary) int { return cmp.Compare(a.Path, b.Path) })
			records = append(records, record)
			p.changed = false
		}
		if !alive(id) {
			delete(w.processes, id)
		}
	}
	failure := w.failure
	w.failure = nil
	return records, failure
}
