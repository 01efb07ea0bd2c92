package collector

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/gpuledger/gpuledger/collector/internal/kmsg"
	"github.com/gpuledger/gpuledger/internal/daemon/wholefile"
	"github.com/gpuledger/gpuledger/schema"
)

const (
	// In a flood the collector falls behind, and the kernel overwrites what it has not read. That shows as a gap.
	logRecordsAScan = 2_000
	logRecordsOnce  = 1_000_000
	reopenLogScans  = 30
	saveCursorScans = 300
)

// kernelLogSource reports amdgpu's events. A file in the spool says how far it has got, so a restart repeats none.
type kernelLogSource struct {
	*collector
	ras *rasSource

	reader  *kmsg.Reader // nil while the log cannot be read
	problem error
	events  kmsg.Events
	limit   kmsg.Limit
	gaps    []schema.CardEvent
	isLive  bool  // the last scan read to the end, so what comes now is new
	next    int64 // the number of the record that is expected; 0 until one is read
	saved   int64
	isLossy bool // an event was dropped, so the next run must read from the saved place again
}

func (k *kernelLogSource) scan(s *scan) error {
	if hardware := k.topology.current; hardware == nil || len(hardware.Topology.Cards) == 0 && k.reader == nil {
		return nil
	}
	if s.fresh {
		_ = k.Close()
	}
	if s.isAskedFor {
		_ = os.Remove(k.cursorFile()) // all that the kernel still has is sent again, and the ingester keeps each once
	}
	if k.reader == nil && (k.problem == nil || s.every(reopenLogScans)) {
		k.problem = k.open()
	}
	if k.reader == nil {
		return k.lack()
	}

	// An event waits one scan for its further lines.
	settled, allowed := k.next, logRecordsAScan
	if k.Once {
		allowed = logRecordsOnce
	}
	k.isLive, k.problem = k.reader.Read(allowed, func(record kmsg.Record) { k.take(s, record) })
	if s.last || k.problem != nil {
		settled = math.MaxInt64
	}
	k.send(s, settled)

	if k.problem != nil {
		_ = k.Close()
	}
	return k.problem
}

func (k *kernelLogSource) open() error {
	reader, err := kmsg.Open(filepath.Join(k.Root, "dev/kmsg"))
	*k = kernelLogSource{collector: k.collector, ras: k.ras, reader: reader}

	var boot string
	text, _ := os.ReadFile(k.cursorFile()) // with none, all that the kernel still has is read
	if _, scanErr := fmt.Sscan(string(text), &boot, &k.saved); scanErr != nil || boot != k.run.batch.BootID.String() {
		k.saved = 0
	}
	k.next = k.saved
	return err
}

func (k *kernelLogSource) cursorFile() string {
	return filepath.Join(k.spoolDir, "kernel-log-read-until")
}

// lack says what to give the collector. A copy of a machine's files has no log, and no proc/self either.
func (k *kernelLogSource) lack() error {
	if errors.Is(k.problem, fs.ErrNotExist) && !exists(filepath.Join(k.Root, "proc/self")) {
		return nil
	}
	return fmt.Errorf("page faults and resets are not seen without /dev/kmsg and CAP_SYSLOG: %w", k.problem)
}

func (k *kernelLogSource) take(s *scan, record kmsg.Record) {
	if record.Sequence < k.next {
		return
	}
	at := s.uptime
	if !k.isLive {
		at = min(record.LoggedAt, at)
	}

	if lost := record.Sequence - k.next; lost > 0 && k.next > 0 {
		k.gaps = append(k.gaps[:min(len(k.gaps), 8)], // a damaged file could have a gap after each record
			schema.CardEvent{Sequence: k.next, AtNS: int64(at), Event: schema.RecordsLost, Count: &lost})
	}
	k.next = record.Sequence + 1
	k.events.Add(record, at)
}

// send emits the events that began before a record.
func (k *kernelLogSource) send(s *scan, before int64) {
	found := append(k.events.Take(before), k.gaps...)
	k.gaps = nil
	events, leftOut := k.limit.Apply(found)
	if leftOut > 0 {
		last := found[len(found)-1]
		events = append(events,
			schema.CardEvent{Sequence: last.Sequence, AtNS: last.AtNS, Event: schema.EventsLeftOut, Count: &leftOut})
	}
	if len(events) > 0 {
		k.ras.expectErrors(events)
		k.isLossy = cmp.Or(k.isLossy, !emit(k.collector, schema.Facts, events...))
	}

	place := min(before, k.next)
	if place > k.saved && !k.isLossy && (len(events) > 0 || s.last || s.every(saveCursorScans)) {
		k.saved = place
		// If this fails, events come again after a restart, and the ingester keeps each once.
		_ = wholefile.Write(k.cursorFile(), fmt.Appendln(nil, k.run.batch.BootID, place), 0o600)
	}
}

// Close implements io.Closer.
func (k *kernelLogSource) Close() error {
	if k.reader == nil {
		return nil
	}
	defer func() { k.reader = nil }()
	return k.reader.Close()
}
