package probewire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuledger/gpuledger/schema"
)

// A counter is one kernel on one device under one engine. Its id, and so its
// part, is the probe's, which keeps both the same across connections.
type counter struct {
	device uint32
	total  schema.KernelTotal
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
	c := counter{w.Device, schema.KernelTotal{Kernel: kernel.Key()}}
	if w.HasEngine != 0 {
		c.total.EngineID = new(w.Engine)
	}
	s.counters = append(s.counters, c)
	s.ready.Kernels = append(s.ready.Kernels, kernel)
	s.names += len(name)
	return nil
}

type wireTotal struct{ ID, Calls, Timed, TotalNS int64 }

type wireBucket struct {
	Bucket int32
	Weight float32
}

// Far above any real count, and low enough that sums of many still fit.
const maxCount = 1 << 48

func (s *Session) total(body []byte) error {
	w, tail, err := decode[wireTotal](body)
	if err != nil {
		return err
	}
	buckets, err := decodeAll[wireBucket](tail, maxBuckets)
	switch {
	case err != nil:
		return err
	case w.ID < 0 || w.ID >= int64(len(s.counters)):
		return fmt.Errorf("counter %d is unknown", w.ID)
	case w.Timed < 0 || w.Timed > w.Calls || w.Calls > maxCount || w.TotalNS < 0:
		return fmt.Errorf("%d of %d calls cannot have been timed at %d ns", w.Timed, w.Calls, w.TotalNS)
	}
	total := s.counters[w.ID].total
	allBuckets := s.buckets + len(buckets) - len(total.Buckets)
	if allBuckets > maxAllBuckets {
		return fmt.Errorf("the histograms have more than %d buckets", maxAllBuckets)
	}
	total.Calls, total.Timed, total.TotalNS = w.Calls, w.Timed, nil
	if w.Timed > 0 {
		total.TotalNS = new(w.TotalNS)
	}
	slices.SortFunc(buckets, func(a, b wireBucket) int { return cmp.Compare(a.Bucket, b.Bucket) })
	total.Buckets, total.Weights = make([]int16, len(buckets)), make([]float32, len(buckets))
	for i, b := range buckets {
		if b.Bucket < 0 || b.Bucket > int32(schema.Bucket(maxNS)) || !(b.Weight >= 1e-15 && b.Weight <= maxCount) {
			return fmt.Errorf("bucket %d with weight %g is impossible", b.Bucket, b.Weight)
		}
		total.Buckets[i], total.Weights[i] = int16(b.Bucket), b.Weight
	}
	s.counters[w.ID].total, s.buckets, s.dirty[w.ID/schema.TotalsPerPart] = total, allBuckets, true
	return nil
}

func (s *Session) takeTotals() (parts []schema.KernelTotals) {
	for part, counters := range slices.Collect(slices.Chunk(s.counters, schema.TotalsPerPart)) {
		if !s.dirty[part] {
			continue
		}
		s.dirty[part] = false
		record := schema.KernelTotals{ProcessID: s.Process, Session: s.status.Session, Part: int32(part), Totals: []schema.KernelTotal{}}
		for _, c := range counters {
			if c.total.Calls > 0 { // 0 if every launch of it failed
				c.total.NodeID = s.devices[c.device].NodeID
				record.Totals = append(record.Totals, c.total)
			}
		}
		parts = append(parts, record)
	}
	return parts
}

type wireEngine struct{ Engine, Device, Executions int64 }

type engineOnDevice struct{ engine, device int64 }

type engineCount struct{ executions, taken int64 }

func (s *Session) engine(body []byte) error {
	w, _, err := decode[wireEngine](body)
	if err != nil {
		return err
	}
	key := engineOnDevice{w.Engine, w.Device}
	count, seen := s.engines[key]
	switch {
	case w.Device < 0 || w.Device > noDevice || w.Executions < 0 || w.Executions > maxCount:
		return fmt.Errorf("%d executions on device %d are impossible", w.Executions, w.Device)
	case !seen && len(s.engines) >= maxEngines*(maxDevices/2+1):
		return errors.New("there are too many engines")
	}
	s.engines[key] = engineCount{w.Executions, count.taken}
	return nil
}

// Devices that match no node share one record.
func (s *Session) takeEngines() (uses []schema.EngineUse) {
	sums := map[schema.EngineUse]engineCount{}
	for key, count := range s.engines {
		use := schema.EngineUse{ProcessID: s.Process, Session: s.status.Session, EngineID: key.engine, NodeID: s.nodeOrNone(uint32(key.device))}
		sums[use] = engineCount{sums[use].executions + count.executions, sums[use].taken + count.taken}
		s.engines[key] = engineCount{count.executions, count.executions}
	}
	for use, sum := range sums {
		if use.Executions = sum.executions; sum.executions != sum.taken {
			uses = append(uses, use)
		}
	}
	return uses
}
