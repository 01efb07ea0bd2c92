package simulate

import (
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

// A Timing is one kernel of a process, every call of which takes as long.
type Timing struct {
	Kernel       string
	Calls, Timed int64
	Each         time.Duration
}

func (t Timing) total(node *int32, engine *int64) schema.KernelTotal {
	return schema.KernelTotal{
		Kernel:   schema.Kernel{Name: t.Kernel}.Key(),
		NodeID:   node,
		EngineID: engine,
		Calls:    t.Calls,
		Timed:    t.Timed,
		TotalNS:  new(t.Calls * int64(t.Each)),
		Buckets:  []int16{schema.Bucket(int64(t.Each))},
		Weights:  []float32{float32(t.Calls)},
	}
}

// Launch reports what the probe would of a process on one GPU: its totals, and the last launch of each kernel.
func (h *Host) Launch(id schema.ProcessID, gpu int, timings ...Timing) {
	var names []schema.Kernel
	totals := schema.KernelTotals{ProcessID: id, Session: 1}
	launches := schema.Launches{ProcessID: id, OriginNS: h.Epoch.Add(-time.Second).UnixNano(), WallClock: true}
	var start time.Duration
	for i, t := range timings {
		total := t.total(&h.GPUs[gpu], nil)
		names = append(names, schema.Kernel{Name: t.Kernel})
		totals.Totals = append(totals.Totals, total)

		launches.Shapes = append(launches.Shapes, schema.Shape{
			Kernel: total.Kernel,
			NodeID: total.NodeID,
			Grid:   []int64{1 << 20, 1, 1},
			Block:  []int64{256, 1, 1},
		})
		launches.Shape = append(launches.Shape, int16(i))
		launches.StartNS = append(launches.StartNS, int64(start))
		launches.DurationNS = append(launches.DurationNS, int64(t.Each))
		start += t.Each
	}

	Report(h, schema.Facts, h.Epoch, names...)
	Report(h, schema.Facts, h.Epoch, totals)
	Report(h, schema.Detail, h.Epoch, launches)
}

// train starts a process whose GPU spends nine tenths of its time on a transformer's kernels.
func (h *Host) train(p Process, slowdown float64) {
	id := h.Start(p)
	var timings []Timing
	for _, kernel := range []PastKernel{
		{Name: "Cijk_Alik_Bljk_BBS_BH_MT256x256x32", Share: 0.52, Takes: 1400 * time.Microsecond},
		{Name: "_ZN7ck_tile8fmha_fwdILi128EEEvPKvPv", Share: 0.27, Takes: 620 * time.Microsecond},
		{Name: "_Z10fused_adamPfS_S_l", Share: 0.11, Takes: 3100 * time.Microsecond},
	} {
		each := time.Duration(slowdown * float64(kernel.Takes))
		calls := int64(kernel.Share * float64(p.Age/each))
		timings = append(timings, Timing{Kernel: kernel.Name, Calls: calls, Timed: calls / 4, Each: each})
	}
	for _, gpu := range p.Uses {
		h.Launch(id, gpu, timings...)
	}
}
