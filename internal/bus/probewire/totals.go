package probewire

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuledger/gpuledger/schema"
)

// A counter is one kernel or graph on one device under one engine. Its id, and so its
// part, is the probe's, which keeps both the same across connections.
type counter struct {
	device uint32
	kernel int64
	engine *int64
	sums
	histogram      []byte   // as on the wire
	histogramCalls int64    // the calls that its weights add up to
	members        []member // of a graph
	graphCalls     int64    // as they were last taken
}

type sums struct{ calls, timed, totalNS, correctionNS int64 }

type wireCounter struct {
	ID, Device        uint32
	HasEngine, Engine int64
}

func (s *Session) counter(body []byte) error {
	w, name, err := decode[wireCounter](body)
	if err != nil {
		return err
	}
	return s.addCounter(w, string(name), nil)
}

func (s *Session) addCounter(w wireCounter, name string, members []member) error {
	switch {
	case int(w.ID) != len(s.counters) || w.ID >= maxCounters:
		return fmt.Errorf("id %d is out of turn, or not below %d", w.ID, maxCounters)
	case w.Device >= maxDevices:
		return fmt.Errorf("device %d is not below %d", w.Device, maxDevices)
	case len(name) == 0 || len(name) > maxName:
		return fmt.Errorf("the name has %d bytes, not 1 to %d", len(name), maxName)
	}
	kernel := schema.Kernel{Name: name}
	c := counter{device: w.Device, kernel: kernel.Key(), members: members}
	if w.HasEngine != 0 {
		c.engine = new(w.Engine)
	}
	s.counters = append(s.counters, c)
	s.ready.Kernels = append(s.ready.Kernels, kernel)
	s.nameBytes += len(name)
	return nil
}

// The sizes of wire_total before its correction, and of wire_bucket.
const totalSize, bucketSize = 32, 8

// Far above any real count, and low enough that sums of many still fit.
const (
	maxCount   = 1 << 48
	maxTotalNS = 1 << 58 // nine years
)

var maxBucket = uint32(schema.Bucket(maxNS))

// correctionSize is what the correction adds to a total and to a launch.
func (s *Session) correctionSize() int {
	if s.version == firstVersion {
		return 0
	}
	return 8
}

// counterFor returns the counter that is to get new sums, if those are possible.
func (s *Session) counterFor(id int64, n sums) (*counter, error) {
	possibleTimes := min(n.totalNS, n.correctionNS) >= 0 && max(n.totalNS, n.correctionNS) <= maxTotalNS
	switch {
	case id < 0 || id >= int64(len(s.counters)):
		return nil, fmt.Errorf("counter %d is unknown", id)
	case n.timed < 0 || n.timed > n.calls || n.calls > maxCount || !possibleTimes:
		return nil, fmt.Errorf("%d of %d calls cannot have been timed at %d ns, after a correction of %d ns",
			n.timed, n.calls, n.totalNS, n.correctionNS)
	}
	return &s.counters[id], nil
}

// total checks a frame and keeps its bytes, since most are replaced before they are taken.
func (s *Session) total(body []byte) error {
	headSize := totalSize + s.correctionSize()
	if size := len(body) - headSize; size < 0 || size%bucketSize != 0 || size > maxBuckets*bucketSize {
		return fmt.Errorf("%d bytes are not a total with up to %d buckets", len(body), maxBuckets)
	}
	id := word(body, 0)
	now := sums{calls: word(body, 1), timed: word(body, 2), totalNS: word(body, 3)}
	if s.correctionSize() > 0 {
		now.correctionNS = word(body, 4)
	}
	c, err := s.counterFor(id, now)
	if err != nil {
		return err
	}

	histogram := body[headSize:]
	for pair := range slices.Chunk(histogram, bucketSize) {
		bucket, weight := bucketOf(pair)
		possibleWeight := weight >= 1e-15 && weight <= maxCount // false for NaN
		if bucket > maxBucket || !possibleWeight {
			return fmt.Errorf("bucket %d with weight %g is impossible", int32(bucket), weight)
		}
	}
	buckets := s.buckets + (len(histogram)-len(c.histogram))/bucketSize
	if buckets > maxAllBuckets {
		return fmt.Errorf("the histograms have more than %d buckets", maxAllBuckets)
	}
	if len(histogram) != len(c.histogram) {
		c.histogram = make([]byte, len(histogram))
	}
	copy(c.histogram, histogram)
	c.histogramCalls = now.calls
	c.sums = now
	s.buckets = buckets
	s.dirty[id/schema.TotalsPerPart] = true
	return nil
}

func bucketOf(pair []byte) (bucket uint32, weight float32) {
	return order.Uint32(pair), math.Float32frombits(order.Uint32(pair[4:]))
}

func (s *Session) describe(c counter) schema.KernelTotal {
	total := schema.KernelTotal{
		Kernel:     c.kernel,
		NodeID:     s.devices[c.device].NodeID,
		EngineID:   c.engine,
		Calls:      c.calls,
		Timed:      c.timed,
		GraphCalls: c.graphCalls,
	}
	if c.timed > 0 {
		total.TotalNS = new(c.totalNS)
	}
	if c.timed > 0 && s.correctionSize() > 0 {
		total.CorrectionNS = new(c.correctionNS)
	}

	growth := float32(float64(c.calls) / float64(max(c.histogramCalls, 1))) // 1 unless the journal has raised the calls
	n := len(c.histogram) / bucketSize
	pairs := slices.AppendSeq(make([][]byte, 0, n), slices.Chunk(c.histogram, bucketSize))
	slices.SortFunc(pairs, func(a, b []byte) int { return cmp.Compare(order.Uint32(a), order.Uint32(b)) })
	total.Buckets = make([]int16, n)
	total.Weights = make([]float32, n)
	for i, pair := range pairs {
		bucket, weight := bucketOf(pair)
		total.Buckets[i] = int16(bucket)
		total.Weights[i] = weight * growth
	}
	return total
}

func (s *Session) takeTotals() (parts []schema.KernelTotals) {
	s.countGraphCalls()
	for part, counters := range slices.Collect(slices.Chunk(s.counters, schema.TotalsPerPart)) {
		if !s.dirty[part] {
			continue
		}
		s.dirty[part] = false
		record := schema.KernelTotals{
			ProcessID: s.Process,
			Session:   s.status.Session,
			Part:      int32(part),
			Totals:    make([]schema.KernelTotal, 0, len(counters)),
		}
		for _, c := range counters {
			if c.calls > 0 || c.graphCalls > 0 { // neither, if its launches failed or its graph never ran
				record.Totals = append(record.Totals, s.describe(c))
			}
		}
		parts = append(parts, record)
	}
	return parts
}
