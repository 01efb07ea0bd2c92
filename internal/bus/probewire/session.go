package probewire

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gpuledger/gpuledger/schema"
)

// Records is what a session has to publish. Kernels come before the records that refer to them.
type Records struct {
	Kernels  []schema.Kernel
	Graphs   []schema.Graph
	Runtimes []schema.Runtime
	Devices  []schema.Device
	Masks    []schema.StreamMask
	Launches []schema.Launches
	Totals   []schema.KernelTotals
	Engines  []schema.EngineUse
	Sessions []schema.ProbeSession
}

// Add appends more records.
func (r *Records) Add(more Records) {
	r.Kernels = append(r.Kernels, more.Kernels...)
	r.Graphs = append(r.Graphs, more.Graphs...)
	r.Runtimes = append(r.Runtimes, more.Runtimes...)
	r.Devices = append(r.Devices, more.Devices...)
	r.Masks = append(r.Masks, more.Masks...)
	r.Launches = append(r.Launches, more.Launches...)
	r.Totals = append(r.Totals, more.Totals...)
	r.Engines = append(r.Engines, more.Engines...)
	r.Sessions = append(r.Sessions, more.Sessions...)
}

// A Session is the state of one connection. Its memory is bounded by the limits of the wire.
// Its fields may be set as late as just after the greeting.
type Session struct {
	Process schema.ProcessID // the sender, as the kernel names it
	Allow   schema.AllowList
	Agents  []schema.Agent // the host's, to resolve devices

	version  uint32 // 0 until the greeting
	status   schema.ProbeSession
	complete bool   // a status has come, so no part of the totals is still on its way
	changed  bool   // the status is not the one last taken
	sync     uint32 // the number that the probe waits to see acknowledged
	launches uint64 // how many were taken

	toldOfJournal bool
	place         *JournalPlace // until it is taken

	devices   map[uint32]schema.Device
	counters  []counter
	buckets   int                                      // of all histograms
	members   int                                      // of all graphs
	dirty     [maxCounters / schema.TotalsPerPart]bool // the parts of the totals that have changed
	engines   map[engineOnDevice]engineCount
	engineIDs map[int64]bool
	masks     uint32 // how many have come
	lasting   int    // the bytes of the frames that each add a record
	open      [len(apis)]batch
	ready     Records
	nameBytes int // of ready.Kernels and ready.Graphs
}

// Apply takes in a frame. After an error the session is still whole, but the connection is of no more use.
func (s *Session) Apply(f Frame) error {
	switch {
	case (s.version == 0) != (f.kind == frameHello):
		return errors.New("a greeting must come first, and only once")
	case f.inJournal:
		return s.applyFromJournal(f)
	case f.kind < frameHello || int(f.kind) >= len(handlers):
		return fmt.Errorf("frame type %d is unknown", f.kind)
	}
	return s.handle(f)
}

func (s *Session) handle(f Frame) error {
	handler := handlers[f.kind]
	if err := handler.apply(s, f.body); err != nil {
		return fmt.Errorf("%s frame: %w", handler.name, err)
	}
	if handler.lasts {
		s.lasting += max(f.Size(), rowBytes)
	}
	return nil
}

// rowBytes is the least that a record takes in Postgres, with its index.
const rowBytes = 256

// Lasting is roughly how many bytes the session has so far given to be stored for good.
func (s *Session) Lasting() int {
	return s.lasting + rowBytes*len(s.engines) + bucketSize*s.buckets
}

var handlers = [...]struct {
	name  string
	apply func(*Session, []byte) error
	lasts bool // each such frame adds a record
}{
	frameHello:   {"hello", (*Session).hello, false},
	frameDevice:  {"device", (*Session).device, true},
	frameRuntime: {"runtime", (*Session).runtime, true},
	frameCounter: {"counter", (*Session).counter, true},
	frameTotal:   {"total", (*Session).total, false},
	frameLaunch:  {"launch", (*Session).launch, false},
	frameMask:    {"mask", (*Session).mask, true},
	frameEngine:  {"engine", (*Session).engine, false},
	frameStatus:  {"status", (*Session).setStatus, false},
	frameGraph:   {"graph", (*Session).graph, true},
	frameJournal: {"journal", (*Session).journal, false},
}

type wireHello struct {
	Version, All uint32
	Session      int64
}

func (s *Session) hello(body []byte) error {
	hello, _, err := decode[wireHello](body)
	if err != nil {
		return err
	}
	if hello.Version < firstVersion || hello.Version > version {
		return fmt.Errorf("the probe speaks version %d and this collector %d: build the probe with this gpuledger",
			hello.Version, version)
	}

	s.version = hello.Version
	s.status = schema.ProbeSession{Session: hello.Session, All: hello.All != 0}
	s.devices = map[uint32]schema.Device{}
	s.engines = map[engineOnDevice]engineCount{}
	s.engineIDs = map[int64]bool{}
	return nil
}

type wireStatus struct {
	LostTimings, DroppedLaunches, DroppedMasks int64
	Sync, _                                    uint32
}

func (s *Session) setStatus(body []byte) error {
	w, _, err := decode[wireStatus](body)
	if err != nil {
		return err
	}
	counts := []int64{w.LostTimings, w.DroppedLaunches, w.DroppedMasks}
	if slices.Min(counts) < 0 || slices.Max(counts) > maxCount {
		return errors.New("a count is negative, or impossibly large")
	}

	before := s.status
	s.status.LostTimings = w.LostTimings
	s.status.DroppedLaunches = w.DroppedLaunches
	s.status.DroppedMasks = w.DroppedMasks
	s.status.Finished = w.Sync != 0
	s.sync = w.Sync
	s.changed = s.changed || !s.complete || s.status != before
	s.complete = true
	return nil
}

// Ending tells whether the process is leaving, and waits for TakeAll and an acknowledgement.
func (s *Session) Ending() bool { return s.sync != 0 }

// Full tells whether so much is ready that Take should not wait.
func (s *Session) Full() bool {
	return len(s.ready.Launches) > 0 || s.nameBytes > 256<<10
}

// Size is roughly the memory that the session holds, in bytes.
func (s *Session) Size() int {
	size := s.nameBytes
	size += 200 * len(s.counters)
	size += bucketSize * s.buckets
	size += memberSize * s.members
	size += 1024 * len(s.devices)
	size += 64 * len(s.engines)
	size += 256 * len(s.ready.Masks)
	for i := range s.open {
		size += 48*len(s.open[i].Shape) + 320*len(s.open[i].Shapes)
	}
	return size
}

// Take returns what is ready: names, observations and full arrays of launches.
func (s *Session) Take() Records {
	records := s.ready
	s.ready = Records{}
	s.nameBytes = 0
	for _, launches := range records.Launches {
		s.launches += uint64(len(launches.Shape))
	}
	return records
}

// TakeAll also returns the other launches, and the totals that have changed.
func (s *Session) TakeAll() Records {
	for api := range s.open {
		s.closeBatch(api)
	}
	if s.complete {
		s.ready.Totals = s.takeTotals()
		s.ready.Engines = s.takeEngines()
	}
	if s.changed {
		s.status.ProcessID = s.Process
		s.ready.Sessions = []schema.ProbeSession{s.status}
		s.changed = false
	}
	return s.Take()
}

// Acknowledgement tells the probe that all that was taken is saved.
func (s *Session) Acknowledgement() []byte {
	ack := order.AppendUint64(nil, s.launches)
	ack = order.AppendUint64(ack, uint64(s.sync))
	s.sync = 0
	return ack
}
