package probewire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/schema"
)

type wireTotal struct{ ID, Calls, Timed, TotalNS, CorrectionNS int64 }

type wireBucket struct {
	Bucket int32
	Weight float32
}

func frame(kind uint32, parts ...any) []byte {
	var body []byte
	for _, part := range parts {
		var err error
		body, err = binary.Append(body, order, part)
		if err != nil {
			panic(err)
		}
	}
	header := order.AppendUint32(nil, uint32(len(body)))
	header = order.AppendUint32(header, kind)
	return append(header, body...)
}

func launchFrame(start, duration, submit int64, shape wireShapeFields) []byte {
	return frame(frameLaunch, []int64{start, duration, 9, submit}, shape, int64(7))
}

func graphFrame(id uint32, members ...member) []byte {
	return frame(frameGraph, wireGraph{Counter: wireCounter{ID: id}}, members)
}

var (
	hello   = frame(frameHello, wireHello{Version: version, Session: 77})
	opening = slices.Concat(hello,
		frame(frameDevice, wireDevice{Bus: 10, HIPVersion: 60342134}),
		frame(frameRuntime, wireRuntime{Devices: 1, HasEnvironment: 1}, []byte("RANK=3\x00TOKEN=secret\x00")),
		frame(frameCounter, wireCounter{HasEngine: 1, Engine: -5}, []byte("gemm")))
	report = slices.Concat(
		frame(frameTotal, wireTotal{0, 10, 2, 5000, 70}, []wireBucket{{150, 5}, {140, 5}}),
		launchFrame(1e18, 500, -1, wireShapeFields{Grid: [3]int64{4, 1, 1}}),
		frame(frameMask, wireMask{Stream: 1}, []uint32{15}),
		frame(frameEngine, wireEngine{-5, 0, 3}))
	status = frame(frameStatus, wireStatus{Sync: 4})
)

func feed(s *Session, input []byte) error {
	reader := bufio.NewReader(bytes.NewReader(input))
	for {
		f, err := ReadFrame(reader)
		if err == nil {
			err = s.Apply(f)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func fed(t *testing.T, input ...[]byte) *Session {
	t.Helper()
	s := new(Session)
	if err := feed(s, slices.Concat(input...)); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTotalsWaitForTheEndOfTheFirstReport(t *testing.T) {
	s := fed(t, opening, report)
	if got := s.TakeAll(); got.Totals != nil || got.Engines != nil || len(got.Launches) != 1 {
		t.Errorf("half a report would replace a whole one: %+v", got)
	}
	if err := feed(s, status); err != nil || !s.Ending() {
		t.Fatal(err, s.Ending())
	}
	got := s.TakeAll()
	sorted := slices.Equal(got.Totals[0].Totals[0].Buckets, []int16{140, 150})
	if len(got.Engines) != 1 || !got.Sessions[0].Finished || !sorted {
		t.Errorf("records: %+v", got)
	}
	if ack := s.Acknowledgement(); order.Uint64(ack) != 1 || order.Uint64(ack[8:]) != 4 {
		t.Errorf("acknowledgement: %v", ack)
	}
	if got := s.TakeAll(); got.Totals != nil || got.Engines != nil || got.Sessions != nil {
		t.Errorf("nothing changed, but: %+v", got)
	}
}

func TestTheFirstProbeHasNoCorrections(t *testing.T) {
	got := fed(t, frame(frameHello, wireHello{Version: firstVersion}), opening[len(hello):],
		frame(frameTotal, []int64{0, 10, 2, 5000}, []wireBucket{{150, 10}}),
		frame(frameLaunch, []int64{1e18, 500, 9, -1}, wireShapeFields{}), status).TakeAll()
	total, launches := got.Totals[0].Totals[0], got.Launches[0]
	if *total.TotalNS != 5000 || total.Buckets[0] != 150 || total.CorrectionNS != nil || launches.CorrectionNS != nil {
		t.Errorf("%+v\n%+v", total, launches)
	}
}

func TestCallsInsideGraphsCannotOverflow(t *testing.T) {
	got := fed(t, opening, graphFrame(1, member{0, maxNodes}), graphFrame(2, member{0, 2}),
		frame(frameTotal, wireTotal{ID: 1, Calls: maxCount}), frame(frameTotal, wireTotal{ID: 2, Calls: maxCount}),
		status).TakeAll()
	if calls := got.Totals[0].Totals[0].GraphCalls; calls != maxCount {
		t.Errorf("%d calls", calls)
	}
}

func TestTheFullestRecordsFitAMessage(t *testing.T) {
	input := [][]byte{opening}
	for i := range int64(schema.MaxLaunches + schema.MaxShapes + 1) {
		shape := wireShapeFields{Grid: [3]int64{1 + i%(schema.MaxShapes-1), 1, 1}, Block: [3]uint32{1, 1, 1}}
		if i >= schema.MaxLaunches {
			shape.Stream = uint64(i)
		}
		input = append(input, launchFrame(i*0x9e3779b97f4a, i*0x9e3779b97f, i*0x7f4a7c15f3, shape))
	}
	for id := range schema.TotalsPerPart {
		buckets := make([]wireBucket, maxBuckets)
		for i := range buckets {
			buckets[i] = wireBucket{int32(i), float32(1+id*i) * math.Pi}
		}
		input = append(input,
			frame(frameCounter, wireCounter{ID: uint32(id + 1)}, []byte("k")),
			frame(frameTotal, wireTotal{int64(id), 9, 9, 9, 9}, buckets))
	}
	got := fed(t, append(input, status)...).TakeAll()
	if len(got.Launches) != 3 {
		t.Errorf("%d records of launches", len(got.Launches))
	}
	encodable(t, got)
}

func engineFrames(engines, devices int64) (frames []byte) {
	for i := range engines * devices {
		frames = append(frames, frame(frameEngine, wireEngine{i / devices, i % devices, 1})...)
	}
	return frames
}

func TestAllThatIsKeptForGoodCountsOnceAgainstTheQuota(t *testing.T) {
	before := fed(t, opening).Lasting()
	engines := engineFrames(maxEngines, 8)
	totals := frame(frameTotal, wireTotal{0, 10, 2, 5000, 70}, []wireBucket{{150, 5}, {140, 5}})
	got := fed(t, opening, engines, totals, engines, totals).Lasting() - before
	if want := maxEngines*8*rowBytes + 2*bucketSize; got != want {
		t.Errorf("%d bytes are counted, and %d are stored", got, want)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	after := func(kind uint32, parts ...any) []byte { return slices.Concat(opening, frame(kind, parts...)) }
	for want, input := range map[string][]byte{
		"greeting must come first":      status,
		"only once":                     slices.Concat(hello, hello),
		"speaks version 9":              frame(frameHello, wireHello{Version: 9}),
		"over the limit":                []byte("GET / HTTP/1.1\r\n"),
		"unexpected EOF":                opening[:len(opening)-1],
		"type 40 is unknown":            after(40),
		"out of turn":                   after(frameCounter, wireCounter{ID: 5}, []byte("k")),
		"name has 16385 bytes":          after(frameCounter, wireCounter{ID: 1}, make([]byte, maxName+1)),
		"counter 3 is unknown":          after(frameTotal, wireTotal{ID: 3}),
		"2 of 1 calls":                  after(frameTotal, wireTotal{0, 1, 2, 3, 0}),
		"at 9223372036854775807":        after(frameTotal, wireTotal{0, 1, 1, math.MaxInt64, 0}),
		"impossibly large":              after(frameStatus, wireStatus{LostTimings: math.MaxInt64}),
		"more than 64 engines":          slices.Concat(opening, engineFrames(maxEngines+1, 1)),
		"weight NaN":                    after(frameTotal, wireTotal{0, 1, 1, 3, 0}, wireBucket{1, float32(math.NaN())}),
		"not up to 32 items":            after(frameMask, wireMask{}, make([]uint32, 33)),
		"repeated":                      after(frameDevice, wireDevice{}),
		"correction of -1":              after(frameTotal, wireTotal{0, 1, 1, 3, -1}),
		"counter 2 is unknown":          slices.Concat(opening, graphFrame(1, member{2, 1})),
		"a kernel no times":             slices.Concat(opening, graphFrame(1, member{0, 0})),
		"more than 1048576 in all":      slices.Concat(opening, graphFrame(1, member{0, maxNodes}, member{0, 1})),
		"journal frame: it is repeated": slices.Concat(after(frameJournal, JournalPlace{}), frame(frameJournal)),
		"type 12 is unknown":            after(frameCount, wireCount{}),
		"duration -1":                   slices.Concat(opening, launchFrame(1, -1, -1, wireShapeFields{})),
		"counter 1 is unknown":          slices.Concat(opening, launchFrame(1, 1, -1, wireShapeFields{Counter: 1})),
	} {
		if err := feed(new(Session), input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDevicesResolveToOneNodeOrNone(t *testing.T) {
	gpu := func(node int32, domain, location uint32) schema.Agent {
		return schema.Agent{Type: "GPU", NodeID: node, Domain: &domain, LocationID: &location}
	}
	agents := []schema.Agent{
		{Type: "CPU", LocationID: new(uint32(0))}, gpu(1, 0, 0x0a00), gpu(2, 0, 0x0a01), gpu(3, 0, 0x0b08),
		gpu(4, 1, 0x0200), gpu(5, 2, 0x0200), gpu(6, 0, 0x0c00), gpu(7, 0, 0x0c00),
	}
	for name, c := range map[string]struct {
		device wireDevice
		want   int32
	}{
		"a whole card":                 {wireDevice{Bus: 0x0b, Device: 1, HIPVersion: 60140091}, 3},
		"a partition":                  {wireDevice{Bus: 0x0a, Function: 1, HIPVersion: 60342134}, 2},
		"HIP 6.1 calls each .0":        {wireDevice{Bus: 0x0a, HIPVersion: 60140091}, -1},
		"partitions at one address":    {wireDevice{Bus: 0x0c, HIPVersion: 60342134}, -1},
		"by domain":                    {wireDevice{Domain: 2, Bus: 2}, 5},
		"OpenCL has no domain":         {wireDevice{Domain: -1, Bus: 0x0a, Function: 1, HIPVersion: -1}, 2},
		"which can leave it ambiguous": {wireDevice{Domain: -1, Bus: 2, HIPVersion: -1}, -1},
		"no address":                   {wireDevice{Domain: -1, Bus: -1, Device: -1}, -1},
		"never a CPU":                  {wireDevice{}, -1},
	} {
		got := int32(-1)
		if node := nodeOf(c.device, agents); node != nil {
			got = *node
		}
		if got != c.want {
			t.Errorf("%s: node %d, want %d", name, got, c.want)
		}
	}
}

func encodable(t *testing.T, r Records) {
	t.Helper()
	err := errors.Join(encode(r.Kernels), encode(r.Graphs), encode(r.Runtimes), encode(r.Devices),
		encode(r.Masks), encode(r.Launches), encode(r.Totals), encode(r.Engines), encode(r.Sessions))
	if err != nil {
		t.Error(err)
	}
}

func encode[T schema.Record](records []T) error {
	_, err := schema.Encode(schema.Batch{Seq: 1}, records, schema.MaxMessageBytes)
	return err
}

func FuzzSession(f *testing.F) {
	f.Add(slices.Concat(opening, report, status))
	f.Add(slices.Concat(opening, launchFrame(5, 6, 7, wireShapeFields{})))
	f.Add(slices.Concat(opening, graphFrame(1, member{0, 3}), frame(frameTotal, wireTotal{ID: 1, Calls: 2}), status))
	f.Fuzz(func(t *testing.T, input []byte) {
		s := &Session{Agents: []schema.Agent{{Type: "GPU", LocationID: new(uint32(0x0a00))}}}
		_ = feed(s, input)
		got := s.TakeAll()
		encodable(t, got)
		for _, runtime := range got.Runtimes {
			if _, leaked := runtime.Env["TOKEN"]; leaked {
				t.Error("a variable that is not allowed got through")
			}
		}
		for _, l := range got.Launches {
			n := len(l.Shape)
			timesMatch := len(l.StartNS) == n && len(l.DurationNS) == n && len(l.QueuedNS) == n
			submitsMatch := l.SubmitNS == nil || len(l.SubmitNS) == n
			if !timesMatch || !submitsMatch || int(slices.Max(l.Shape)) >= len(l.Shapes) {
				t.Errorf("ragged launches: %+v", l)
			}
		}
	})
}
