package collector

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
)

// A source reads one kind of fact and emits what has changed. All sources run in turn on one
// goroutine, so each puts whatever can block behind a gate. An error or a panic is recorded, and
// stops no other source. A source that is an io.Closer is closed after the last scan.
type source interface {
	scan(*scan) error
}

// A watched source has its failures recorded.
type watched struct {
	name string
	source
	failures failureTracker
	log      outage.Log
	owesAll  bool // it panicked when its whole state was due
}

func (w *watched) scanSafely(s *scan) error {
	if w.owesAll && !s.fresh {
		s = new(*s)
		s.fresh = true
	}
	err := contain(func() error { return w.scan(s) })
	w.owesAll = s.fresh && errors.Is(err, errPanic)
	return err
}

var errPanic = errors.New("the collector has a bug")

// contain turns a panic into an error that names its place.
func contain(work func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%w: %v, in %s", errPanic, fault, panicSite())
		}
	}()
	return work()
}

// panicSite returns the innermost caller that is not the runtime, of those below the deferred function.
func panicSite() string {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/") {
			return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
		}
	}
}

// sources lists the sources in the order of a scan. Each builds on those before it.
func (c *collector) sources() []*watched {
	c.topology = &topologySource{collector: c}
	c.processes = &processSource{
		collector: c,
		slurm:     &slurmSource{collector: c},
		kube:      &kubeSource{collector: c},
		byPID:     map[int32]*tracked{},
	}

	ras := &rasSource{collector: c}

	sources := []*watched{
		{name: "clock", source: clock{c}},
		{name: "topology", source: c.topology},
		{name: "slurm", source: c.processes.slurm},
		{name: "kubernetes", source: c.processes.kube},
		{name: "processes", source: c.processes},
		{name: "binaries", source: newBinarySource(c)},
		{name: "probe", source: newProbeSource(c)},
		{name: "samples", source: &sampleSource{collector: c}},
		{name: "kernel_log", source: &kernelLogSource{collector: c, ras: ras}},
		{name: "ras", source: ras},
	}
	for _, s := range sources {
		s.log = outage.Log{Logger: c.Logger.With("host", c.Host), Activity: "read " + s.name}
	}
	return sources
}

func closeAll(sources []*watched) {
	for _, s := range sources {
		if closer, ok := s.source.(io.Closer); ok {
			_ = closer.Close() // nothing is left to report it to
		}
	}
}
