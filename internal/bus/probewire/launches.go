package probewire

import (
	"fmt"

	"github.com/gpuledger/gpuledger/schema"
)

const (
	launchSize = 80      // before its correction
	maxNS      = 1 << 54 // 200 days
	maxWallNS  = 1 << 62
	noSubmit   = -1 // HIP has no submit time
)

// A batch is an array of launches that is still growing. Only OpenCL has submit times, so each API has its own.
type batch struct {
	schema.Launches
	shapes map[wireShape]int16
}

// wireShape is the second part of a launch, as it is on the wire: grid, block, counter and stream.
type wireShape [48]byte

// launch decodes by hand, as it runs for every launch.
func (s *Session) launch(body []byte) error {
	if size := launchSize + s.correctionSize(); len(body) != size {
		return fmt.Errorf("it has %d bytes, not %d", len(body), size)
	}
	var correction int64
	if s.correctionSize() > 0 {
		correction = word(body, launchSize/8)
	}
	start, duration, queued, submit := word(body, 0), word(body, 1), word(body, 2), word(body, 3)
	tooSmall := min(start, duration, queued, correction) < 0 || submit < noSubmit
	tooLarge := max(duration, queued, submit, correction) > maxNS || start > maxWallNS
	if tooSmall || tooLarge {
		return fmt.Errorf("start %d, duration %d, queued %d, submitted %d and correction %d are impossible",
			start, duration, queued, submit, correction)
	}

	api := apiOpenCL
	if submit == noSubmit {
		api = apiHIP
	}
	b := &s.open[api]
	key := wireShape(body[32:])
	shape, seen := b.shapes[key]
	if !seen {
		described, err := s.shape(key)
		if err != nil {
			return err
		}
		if b.shapes == nil {
			b.Launches = schema.Launches{ProcessID: s.Process, OriginNS: start, WallClock: true}
			b.shapes = map[wireShape]int16{}
		}
		shape = int16(len(b.Shapes))
		b.shapes[key] = shape
		b.Shapes = append(b.Shapes, described)
	}

	b.Shape = append(b.Shape, shape)
	b.StartNS = append(b.StartNS, start-b.OriginNS)
	b.DurationNS = append(b.DurationNS, duration)
	b.QueuedNS = append(b.QueuedNS, queued)
	if api == apiOpenCL {
		b.SubmitNS = append(b.SubmitNS, submit)
	}
	if s.correctionSize() > 0 {
		b.CorrectionNS = append(b.CorrectionNS, correction)
	}
	if len(b.Shape) == schema.MaxLaunches || len(b.Shapes) == schema.MaxShapes {
		s.closeBatch(api)
	}
	return nil
}

type wireShapeFields struct {
	Grid    [3]int64
	Block   [3]uint32
	Counter uint32
	Stream  uint64
}

func (s *Session) shape(key wireShape) (schema.Shape, error) {
	w, _, _ := decode[wireShapeFields](key[:])
	if w.Counter >= uint32(len(s.counters)) {
		return schema.Shape{}, fmt.Errorf("counter %d is unknown", w.Counter)
	}
	c := s.counters[w.Counter]
	shape := schema.Shape{
		Kernel:   c.kernel,
		NodeID:   s.devices[c.device].NodeID,
		Stream:   new(w.Stream),
		EngineID: c.engine,
	}
	if w.Grid[0] > 0 {
		shape.Grid = w.Grid[:]
	}
	if w.Block[0] > 0 {
		shape.Block = []int64{int64(w.Block[0]), int64(w.Block[1]), int64(w.Block[2])}
	}
	return shape, nil
}

func (s *Session) closeBatch(api int) {
	if b := s.open[api]; len(b.Shape) > 0 {
		s.ready.Launches = append(s.ready.Launches, b.Launches)
	}
	s.open[api] = batch{}
}
