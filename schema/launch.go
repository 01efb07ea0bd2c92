package schema

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
)

// Kernel gives the name behind a kernel key.
type Kernel struct {
	Name string `col:"name"` // as the runtime or the trace has it, mangled or not
}

// Kind implements Record.
func (Kernel) Kind() string { return "kernel" }

// Key is how other records refer to the kernel.
func (k Kernel) Key() int64 {
	sum := sha256.Sum256([]byte(Text(k.Name)))
	return int64(binary.LittleEndian.Uint64(sum[:]))
}

// The most that one record of Launches holds, so that it always fits a message.
const (
	MaxLaunches = 16384
	MaxShapes   = 2048
)

// Launches are timed launches of one process, one element of each array a launch.
type Launches struct {
	ProcessID
	OriginNS   int64   `col:"origin_ns"`  // what StartNS counts from
	WallClock  bool    `col:"wall_clock"` // whether OriginNS is Unix time; otherwise its clock is unknown
	Shapes     []Shape `col:"shapes"`
	Shape      []int16 `col:"shape"` // index into Shapes
	StartNS    []int64 `col:"start_ns"`
	DurationNS []int64 `col:"duration_ns"`
	QueuedNS   []int64 `col:"queued_ns"` // how long before its start it was queued; nil if unknown
	SubmitNS   []int64 `col:"submit_ns"` // how long before its start it was submitted; OpenCL only
	// CorrectionNS is what the probe took off the time that it measured, to give DurationNS; nil if unknown.
	CorrectionNS []int64 `col:"correction_ns"`
}

// Kind implements Record.
func (Launches) Kind() string { return "launches" }

// Shape is what many launches have in common.
type Shape struct {
	Kernel   int64   `col:"kernel_key"`
	NodeID   *int32  `col:"node_id"`
	Stream   *uint64 `col:"stream"`    // the stream or queue
	EngineID *int64  `col:"engine_id"` // the hipDNN engine that launched it
	Grid     []int64 `col:"grid"`      // x, y, z in work-items; one number where only the product is known
	Block    []int64 `col:"block"`     // likewise, for one workgroup
}

// TotalsPerPart is the most entries that one record of KernelTotals holds.
const TotalsPerPart = 256

// KernelTotals counts every launch since a session began. A later record replaces
// an earlier one of the same session and part, so a lost one costs nothing.
type KernelTotals struct {
	ProcessID
	Session int64         `col:"session"` // one load of the probe, or one imported file
	Part    int32         `col:"part"`    // an entry stays in the part in which it was first sent
	Totals  []KernelTotal `col:"totals"`
}

// Kind implements Record.
func (KernelTotals) Kind() string { return "kernel_totals" }

// KernelTotal is one kernel on one GPU under one engine.
type KernelTotal struct {
	Kernel   int64  `col:"kernel_key"`
	NodeID   *int32 `col:"node_id"`
	EngineID *int64 `col:"engine_id"`
	Calls    int64  `col:"calls"`    // exact
	Timed    int64  `col:"timed"`    // the size of the sample
	TotalNS  *int64 `col:"total_ns"` // of all calls, scaled up if Timed < Calls; nil if none was timed
	// A sparse histogram of the sample. A weight is the number of calls that the bucket stands for.
	Buckets []int16   `col:"buckets"`
	Weights []float32 `col:"weights"`
	// CorrectionNS is what the probe took off the times that it measured, to give TotalNS; nil if unknown.
	CorrectionNS *int64 `col:"correction_ns"`
	// GraphCalls is how often the kernel ran inside graphs. Those runs are not in Calls, and their time is the graphs'.
	GraphCalls int64 `col:"graph_calls"`
}

// Bucket is the histogram bucket of a duration. There are 16 to a doubling, so the
// middle of bucket b, 2^((b+0.5)/16) ns, is within 2.2% of all that it holds.
func Bucket(durationNS int64) int16 {
	return int16(16 * math.Log2(float64(max(durationNS, 1))))
}
