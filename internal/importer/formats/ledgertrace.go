package formats

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpuledger/gpuledger/internal/text/tracejson"
)

// ledgerReader reads what `gpuledger trace` writes.
type ledgerReader struct {
	*File
	described map[int]tracejson.Process // by the events' pid
	indexes   map[int]int               // likewise, of those that have launched
}

type ledgerEvent = tracejson.Event[jsontext.Value]

func (f *File) readLedgerHeader(d *document) error {
	if f.Format != "" {
		return fmt.Errorf("the events come before the member %q: import the file as gpuledger wrote it", tracejson.Key)
	}
	f.Format = LedgerTrace

	var header tracejson.Header
	if err := d.decode(&header); err != nil {
		return err
	}
	if header.Version != tracejson.Version {
		return fmt.Errorf("the trace has version %d: import it with the gpuledger that wrote it", header.Version)
	}
	return nil
}

func (f *File) readLedgerEvents(d *document) error {
	r := &ledgerReader{File: f, described: map[int]tracejson.Process{}, indexes: map[int]int{}}
	return d.array(func(value jsontext.Value) error {
		var e ledgerEvent
		if err := json.Unmarshal(value, &e, lenient); err != nil {
			return err
		}
		switch {
		case e.Phase == tracejson.Metadata && e.Name == tracejson.ProcessName:
			return r.describe(&e)
		case e.Phase == tracejson.Span && e.Category == tracejson.Kernel:
			return r.launch(&e)
		}
		return nil
	})
}

func (r *ledgerReader) describe(e *ledgerEvent) error {
	var p tracejson.Process
	if err := json.Unmarshal(e.Args, &p, lenient); err != nil {
		return err
	}
	const maxHost = 255
	switch {
	case len(r.described) > maxProcesses:
		return fmt.Errorf("more than %d processes in one file", maxProcesses)
	case len(p.Host) > maxHost || p.PID < 0 || p.PID > math.MaxInt32 || p.OriginNS > math.MaxInt64/2:
		return errors.New("a process has an impossible host, host_pid or origin_ns")
	}
	p.Name = ""
	r.described[e.PID] = p
	return nil
}

func (r *ledgerReader) launch(e *ledgerEvent) error {
	p, isDescribed := r.described[e.PID]
	if !isDescribed {
		return fmt.Errorf("a launch comes before the %s of its pid %d", tracejson.ProcessName, e.PID)
	}
	var args tracejson.Launch
	argsErr := json.Unmarshal(e.Args, &args, lenient)
	ts, tsErr := nanoseconds(jsontext.Value(e.TS))
	duration, durErr := nanoseconds(jsontext.Value(e.Dur))
	if err := cmp.Or(argsErr, tsErr, durErr); err != nil {
		return err
	}

	l := Launch{Device: NoDevice}
	start := ts + uint64(p.OriginNS)
	if !l.span(start, start+duration) {
		r.Untimed++
		return nil
	}
	if args.NodeID != nil {
		l.Device = int64(*args.NodeID)
	}
	if args.Stream != nil {
		l.Queue = *args.Stream
	}
	copy(l.Grid[:], args.Grid)
	copy(l.Block[:], args.Block)

	var kernelErr, processErr error
	l.Kernel, kernelErr = r.kernel(cmp.Or(args.Symbol, e.Name))
	l.Process, processErr = r.process(e.PID, p)
	if err := cmp.Or(kernelErr, processErr); err != nil {
		return err
	}
	return r.add(&l)
}

func (r *ledgerReader) process(pid int, p tracejson.Process) (int, error) {
	if index, isKnown := r.indexes[pid]; isKnown {
		return index, nil
	}
	described := Process{Host: p.Host, PID: p.PID, numbering: kfdNode}
	if p.Rank != nil {
		described.Env = map[string]string{"RANK": strconv.Itoa(*p.Rank)}
	}
	return processOf(r.File, r.indexes, pid, described)
}
