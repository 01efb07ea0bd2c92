package probewire

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuledger/gpuledger/schema"
)

// A counter is one kernel on one device under one engine. Its id, and so its
// part, is the probe's, which keeps both the same across connections.
type counter struct {
	device                uint32
	kernel                int64
	engine                *int64
	calls, timed, totalNS int64
	histogram             []byte // as on the wire
}

type wireCounter struct {
	ID, Device        uint32
	HasEngine, Engine int64
}

func (s *Session) counter(body []byte) error {
	w, name, err := decode[wireCounter](body)
	switch {
	case err != nil:
		return err
	case int(w.ID) != len(s.counters) || w.ID >= maxCounters:
		return fmt.Errorf("id %d is out of turn, or not below %d", w.ID, maxCounters)
	case w.Device >= maxDevices:
		return fmt.Errorf("device %d is not below %d", w.Device, maxDevices)
	case len(name) == 0 || len(name) > maxName:
		return fmt.Errorf("the name has %d bytes, not 1 to %d", len(name), maxName)
	}
	kernel := schema.Kernel{Name: string(name)}
	c := counter{device: w.Device, kernel: kernel.Key()}
	if w.HasEngine != 0 {
		c.engine = new(w.Engine)
	}
	s.counters = append(s.counters, c)
	s.ready.Kernels = append(s.ready.Kernels, kernel)
	s.nameBytes += len(name)
	return nil
}

// The sizes of wire_total and wire_bucket.
const totalSize, bucketSize = 32, 8

// Far above any real count, and low enough that sums of many still fit.
const (
	maxCount   = 1 << 48
	maxTotalNS = 1 << 58 // nine years
)

var maxBucket = uint32(schema.Bucket(maxNS))

// total checks a frame and keeps its bytes, since most are replaced before they are taken.
func (s *Session) total(body []byte) error {
	if size := len(body) - totalSize; size < 0 || size%bucketSize != 0 || size > maxBuckets*bucketSize {
		return fmt.Errorf("%d bytes are not a total with up to %d buckets", len(body), maxBuckets)
	}
	id, calls, timed, totalNS := word(body, 0), word(body, 1), word(body, 2), word(body, 3)
	switch {
	case id < 0 || id >= int64(len(s.counters)):
		return fmt.Errorf("counter %d is unknown", id)
	case timed < 0 || timed > calls || calls > maxCount || totalNS < 0 || totalNS > maxTotalNS:
		return fmt.Errorf("%d of %d calls cannot have been timed at %d ns", timed, calls, totalNS)
	}
	for pair := range slices.Chunk(body[totalSize:], bucketSize) {
		bucket, weight := bucketOf(pair)
		possibleWeight := weight >= 1e-15 && weight <= maxCount // false for NaN
		if bucket > maxBucket || !possibleWeight {
			return fmt.Errorf("bucket %d with weight %g is impossible", int32(bucket), weight)
		}
	}
	c := &s.counters[id]
	histogram := body[totalSize:]
	buckets := s.buckets + (len(histogram)-len(c.histogram))/bucketSize
	if buckets > maxAllBuckets {
		return fmt.Errorf("the histograms have more than %d buckets", maxAllBuckets)
	}
	if len(histogram) != len(c.histogram) {
		c.histogram = make([]byte, len(histogram))
	}
	copy(c.histogram, histogram)
	c.calls = calls
	c.timed = timed
	c.totalNS = totalNS
	s.buckets = buckets
	s.dirty[id/schema.TotalsPerPart] = true
	return nil
}

func bucketOf(pair []byte) (bucket uint32, weight float32) {
	return order.Uint32(pair), math.Float32frombits(order.Uint32(pair[4:]))
}

func (s *Session) describe(c counter) schema.KernelTotal {
	total := schema.KernelTotal{
		Kernel:   c.kernel,
		NodeID:   s.devices[c.device].NodeID,
		EngineID: c.engine,
		Calls:    c.calls,
		Timed:    c.timed,
	}
	if c.timed > 0 {
		total.TotalNS = new(c.totalNS)
	}
	n := len(c.histogram) / bucketSize
	pairs := slices.AppendSeq(make([][]byte, 0, n), slices.Chunk(c.histogram, bucketSize))
	slices.SortFunc(pairs, func(a, b []byte) int { return cmp.Compare(order.Uint32(a), order.Uint32(b)) })
	total.Buckets = make([]int16, n)
	total.Weights = make([]float32, n)
	for i, pair := range pairs {
		bucket, weight := bucketOf(pair)
		total.Buckets[i] = int16(bucket)
		total.Weights[i] = weight
	}
	return total
}

func (s *Session) takeTotals() (parts []schema.KernelTotals) {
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
			if c.calls > 0 { // 0 if every launch of it failed
				record.Totals = append(record.Totals, s.describe(c))
			}
		}
		parts = append(parts, record)
	}
	return parts
}

type wireEngine struct{ Engine, Device, Executions int64 }

type engineOnDevice struct{ engine, device int64 }

type engineCount struct {
	executions int64
	taken      int64 // the executions as they were last taken
}

func (s *Session) engine(body []byte) error {
	w, _, err := decode[wireEngine](body)
	if err != nil {
		return err
	}
	key := engineOnDevice{w.Engine, w.Device}
	count := s.engines[key]
	switch {
	case w.Device < 0 || w.Device > noDevice || w.Executions < 0 || w.Executions > maxCount:
		return fmt.Errorf("%d executions on device %d are impossible", w.Executions, w.Device)
	case !s.engineIDs[w.Engine] && len(s.engineIDs) >= maxEngines:
		return fmt.Errorf("there are more than %d engines", maxEngines)
	}
	s.engineIDs[w.Engine] = true
	count.executions = w.Executions
	s.engines[key] = count
	return nil
}

// Devices that match no node share one record.
func (s *Session) takeEngines() (uses []schema.EngineUse) {
	sums := map[schema.EngineUse]engineCount{}
	for key, count := range s.engines {
		use := schema.EngineUse{
			ProcessID: s.Process,
			Session:   s.status.Session,
			EngineID:  key.engine,
			NodeID:    s.nodeOrNone(uint32(key.device)),
		}
		sum := sums[use]
		sum.executions += count.executions
		sum.taken += count.taken
		sums[use] = sum

		count.taken = count.executions
		s.engines[key] = count
	}
	for use, sum := range sums {
		if sum.executions != sum.taken {
			use.Executions = sum.executions
			uses = append(uses, use)
		}
	}
	return uses
}
