package perfetto

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/text/terminal"
	"github.com/gpuledger/gpuledger/internal/text/tracejson"
)

// A trace is being written. Its first error ends all writing.
type trace struct {
	out       *bufio.Writer
	encoder   *json.Encoder
	separator string
	err       error

	zero      time.Time
	lastID    int // processes and threads share one count, as Perfetto needs them all to differ
	processes map[uuid.UUID]*process
}

type process struct {
	id       int
	originNS int64
	tracks   map[string][]lane // by name
}

// Perfetto drops a span that partly overlaps another of its thread, so a track has as many threads as it needs.
type lane struct {
	thread int
	endNS  int64
}

func begin(out io.Writer, job report.Job, zero time.Time) *trace {
	t := &trace{out: bufio.NewWriterSize(out, 64<<10), zero: zero, processes: map[uuid.UUID]*process{}}
	t.encoder = json.NewEncoder(terminal.JSON(t.out))
	t.encoder.SetEscapeHTML(false)

	t.separator = fmt.Sprintf("{%q:", tracejson.Key)
	t.put(tracejson.Header{Version: tracejson.Version, Cluster: job.Cluster, JobID: job.ID})
	t.separator = fmt.Sprintf(`,"displayTimeUnit":"ns",%q:[`, tracejson.EventsKey)
	return t
}

func (t *trace) put(value any) {
	_, _ = t.out.WriteString(t.separator) // the buffer keeps its error for the next write
	t.separator = ","
	t.err = cmp.Or(t.err, t.encoder.Encode(value))
}

func (t *trace) end() error {
	_, _ = t.out.WriteString("]}\n")
	return cmp.Or(t.err, t.out.Flush())
}

func (t *trace) addProcess(described tracejson.Process) *process {
	t.lastID++
	t.put(tracejson.Event[tracejson.Process]{
		Phase: tracejson.Metadata, Name: tracejson.ProcessName, PID: t.lastID, Args: described,
	})
	return &process{id: t.lastID, originNS: described.OriginNS, tracks: map[string][]lane{}}
}

// maxLanes bounds the search for a free lane. Past it, spans overlap in the last one.
const maxLanes = 256

// thread finds room for a span on a track. Spans come in the order of their starts.
func (t *trace) thread(p *process, track string, startNS, endNS int64) int {
	lanes := p.tracks[track]
	i := slices.IndexFunc(lanes, func(l lane) bool { return l.endNS <= startNS })
	if i < 0 && len(lanes) < maxLanes {
		t.lastID++
		lanes = append(lanes, lane{thread: t.lastID})
		p.tracks[track] = lanes
		t.put(tracejson.Event[map[string]string]{
			Phase: tracejson.Metadata, Name: tracejson.ThreadName, PID: p.id, TID: t.lastID,
			Args: map[string]string{"name": track},
		})
	}
	if i < 0 {
		i = len(lanes) - 1
	}
	lanes[i].endNS = endNS
	return lanes[i].thread
}

func (t *trace) addHappenings(happenings []happening) {
	if len(happenings) == 0 {
		return
	}
	p := t.addProcess(tracejson.Process{Name: "Findings and events"})
	for _, h := range happenings {
		event := tracejson.Event[map[string]string]{
			Phase: tracejson.Instant, Category: "event", Name: h.Name, PID: p.id,
			Args: map[string]string{"detail": h.Detail},
		}
		startNS := int64(h.StartedAt.Sub(t.zero))
		var lastedNS int64
		if h.EndedAt != nil && h.EndedAt.After(h.StartedAt) {
			lastedNS = int64(h.EndedAt.Sub(h.StartedAt))
			event.Phase = tracejson.Span
			event.Dur = tracejson.Microseconds(lastedNS)
		}
		event.TS = tracejson.Microseconds(startNS)
		event.TID = t.thread(p, h.Track, startNS, startNS+lastedNS)
		t.put(event)
	}
}

// describe is given a process's first launch.
func (t *trace) describe(l *launch) tracejson.Process {
	p := l.process
	p.Name = fmt.Sprint(p.Host, " pid ", p.PID)
	if p.Rank != nil {
		p.Name = fmt.Sprint("rank ", *p.Rank, " on ", p.Name)
	}

	if l.startedAt == nil {
		p.Name += ", by its own clock"
		p.OriginNS = l.startNS
		return p
	}
	// started_at has only microseconds.
	p.OriginNS = l.startNS - l.startNS%1000 - int64(l.startedAt.Sub(t.zero))
	return p
}

func (t *trace) addLaunch(l *launch) {
	p := t.processes[l.processKey]
	if p == nil {
		p = t.addProcess(t.describe(l))
		t.processes[l.processKey] = p
	}

	startNS := l.startNS - p.originNS
	track := "GPU " + known(l.args.NodeID) + ", stream " + known(l.args.Stream)
	thread := t.thread(p, track, startNS, startNS+l.durationNS)
	t.put(tracejson.Event[*tracejson.Launch]{
		Phase: tracejson.Span, Category: tracejson.Kernel, Name: l.kernel, PID: p.id, TID: thread,
		TS: tracejson.Microseconds(startNS), Dur: tracejson.Microseconds(l.durationNS), Args: &l.args,
	})
}

func known[T any](value *T) string {
	if value == nil {
		return "?"
	}
	return fmt.Sprint(*value)
}
