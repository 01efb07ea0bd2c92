package gpumetrics

import (
	"math"
	"slices"
	"time"
)

// A Cause is why the firmware holds a card back.
type Cause int

// The causes, in the driver's order. Causes is their number.
const (
	Prochot Cause = iota // a signal from the board
	Power
	ChipHeat
	RegulatorHeat
	MemoryHeat
	Causes
)

// A Reading is a card at one instant. Any figure can be Unknown.
type Reading struct {
	HotspotCelsius, MemoryCelsius  int64
	BusyPercent, MemoryBusyPercent int64
	ClockMHz, MemoryClockMHz       int64 // the first is the mean of its dies
	Watts, PCIeLanes               int64
	LinksUp, LinksDown             int64   // of xGMI
	PartitionBusy                  []int64 // in percent; nil if the file does not tell

	counters table
}

// No card comes near these, so a figure above them is a misreading.
const (
	mostCelsius = 200
	mostMHz     = 10_000
	mostWatts   = 5_000
	mostLanes   = 32
	mostCount   = math.MaxInt64 >> 10 // leaves room for a sum
)

// Parse reads gpu_metrics. It returns nil unless that is a whole file of a version from 1.3 to 1.9.
func Parse(file []byte) *Reading {
	t := parse(file, cardLayouts, 9)
	if t == nil {
		return nil
	}
	r := &Reading{
		HotspotCelsius: t.one(hotspot, mostCelsius), MemoryCelsius: t.one(memoryHeat, mostCelsius),
		BusyPercent: t.one(busy, 100), MemoryBusyPercent: t.one(memoryBusy, 100),
		ClockMHz: t.mean(clock, mostMHz), MemoryClockMHz: t.one(memoryClock, mostMHz),
		Watts: t.one(watts, mostWatts), PCIeLanes: t.one(pcieLanes, mostLanes),
		LinksUp: Unknown, LinksDown: Unknown,
		counters: t,
	}

	const down, up = 0, 1 // the driver also has a state for a link that is not there
	if slices.Contains(t[xgmiState], down) || slices.Contains(t[xgmiState], up) {
		r.LinksUp, r.LinksDown = count(t[xgmiState], up), count(t[xgmiState], down)
	}
	for i := range attribute(max(t.one(partitionCount, mostPartitions), 0)) {
		r.PartitionBusy = append(r.PartitionBusy, t.mean(firstPartition+i, 100))
	}
	return r
}

func count(values []int64, wanted int64) (n int64) {
	for _, value := range values {
		if value == wanted {
			n++
		}
	}
	return n
}

// PartitionBusy reads one partition's xcp_metrics, of version 1.0 or 1.1.
func PartitionBusy(file []byte) (percent int64) {
	return parse(file, partitionLayouts, 1).mean(dieBusy, 100)
}

// An Interval is what a card did between two readings. A figure is Unknown if its counter wrapped or began again.
type Interval struct {
	Joules                    int64
	ThrottledPercent          [Causes]int64
	PCIeReplays               int64
	XGMIReadKB, XGMIWrittenKB int64
}

// Since compares a reading with the one that was taken some time before it, which may be nil.
func (r *Reading) Since(before *Reading, elapsed time.Duration) Interval {
	var earlier table
	if before != nil {
		earlier = before.counters
	}
	// rise drops the low bits of both counts first, so that no fraction is lost from one interval to the next.
	rise := func(a attribute, lowBits int) int64 {
		from, fromCount := earlier.sum(a, mostCount)
		to, toCount := r.counters.sum(a, mostCount)
		if fromCount == 0 || fromCount != toCount || to < from {
			return Unknown
		}
		return to>>lowBits - from>>lowBits
	}

	i := Interval{
		Joules: rise(energy, 16), PCIeReplays: rise(pcieReplays, 0),
		XGMIReadKB: rise(xgmiRead, 0), XGMIWrittenKB: rise(xgmiWritten, 0),
	}
	// Some cards leave the counter at rest while they draw power.
	if i.Joules == 0 && r.Watts != 0 || float64(i.Joules) > mostWatts*(elapsed.Seconds()+1) {
		i.Joules = Unknown
	}

	all := rise(cycles, 0)
	for cause := range Causes {
		i.ThrottledPercent[cause] = r.throttledNow(cause)
		if held := rise(firstThrottled+attribute(cause), 0); all > 0 && held != Unknown && held <= all {
			i.ThrottledPercent[cause] = (100*held + all/2) / all
		}
	}
	return i
}

// The driver's bits for each cause, which are the same for every model. A limit on current counts as one on power.
var bitsOf = [Causes]int64{
	Power:         0xff | 0xff<<16,
	ChipHeat:      1<<32 | 1<<33 | 1<<35 | hotspotBit | 1<<37 | 1<<42 | 1<<43,
	MemoryHeat:    1 << 34,
	RegulatorHeat: 0xf<<38 | 3<<44,
	Prochot:       3 << 46,
}

const hotspotBit = 1 << 36

// throttledNow is 0 or 100, for a card that tells only whether it is held back at this instant.
func (r *Reading) throttledNow(cause Cause) (percent int64) {
	bits := r.counters.one(throttleBits, math.MaxInt64)
	if bits == Unknown {
		return Unknown
	}
	// Some firmware keeps this bit set on a cool and idle card.
	if r.HotspotCelsius < 80 {
		bits &^= hotspotBit
	}
	if bits&bitsOf[cause] == 0 {
		return 0
	}
	return 100
}
