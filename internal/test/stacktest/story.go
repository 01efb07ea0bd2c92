package stacktest

import (
	"slices"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/schema"
)

// Story returns the messages of ten simulated hours on two hosts, which ends at the given time.
// Job 1 spans both, 2 hides its GPU, 3 is cut off by a reboot, 4 still runs on new hardware, and 5 is probed.
func Story(t testing.TB, end time.Time) []simulate.Message {
	t.Helper()
	at := func(step int) time.Time {
		return end.Truncate(time.Second).Add(time.Duration(step-30) * 20 * time.Minute)
	}
	job := func(id string, from, to int, gpus ...int) simulate.PastJob {
		return simulate.PastJob{
			ID:      id,
			Name:    "train",
			User:    "user1",
			Account: "lab",
			From:    at(from),
			To:      at(to),
			Granted: gpus,
			Uses:    gpus,
			VRAM:    1 << 30,
			Kernels: []simulate.PastKernel{{Name: "gemm", Share: 0.5, Takes: time.Millisecond}},
		}
	}
	one := simulate.NewHost(t.TempDir(), "gpu1", simulate.MI210, at(0))
	two := simulate.NewHost(t.TempDir(), "gpu2", simulate.MI210, at(0))
	rebooted := simulate.NewHost(t.TempDir(), "gpu2", simulate.MI300X, at(20))

	first := job("1", 2, 15, 0, 1)
	hiding := job("2", 3, 8, 2)
	hiding.Uses = nil
	hiding.Kernels = nil
	hiding.Env = simulate.Env{"HIP_VISIBLE_DEVICES": "", "HSA_NOTE": "größe \xff"}
	one.Replay(simulate.Run{
		From:   at(0),
		To:     at(10),
		Jobs:   []simulate.PastJob{first, hiding},
		Errors: []simulate.PastErrors{{At: at(1)}, {At: at(5), Correctable: 3}},
	})
	one.Replay(simulate.Run{From: at(12), To: at(30), Jobs: []simulate.PastJob{first}, Dropped: 2})
	first.Rank = 1
	two.Replay(simulate.Run{From: at(0), To: at(18), Jobs: []simulate.PastJob{first, job("3", 10, 99, 4)}})
	rebooted.Replay(simulate.Run{From: at(21), To: at(30), Jobs: []simulate.PastJob{job("4", 22, 99, 0)}})
	tellOfProbe(one, at(25))
	for _, h := range []*simulate.Host{one, two, rebooted} {
		if h.Err != nil {
			t.Fatal(h.Err)
		}
	}
	return slices.Concat(one.Outbox, two.Outbox, rebooted.Outbox)
}

// tellOfProbe reports a process twice, so that each later record has an earlier one to replace.
func tellOfProbe(h *simulate.Host, began time.Time) {
	id := schema.ProcessID{PID: 77, StartTicks: int64(h.Uptime(began) / (10 * time.Millisecond))}
	kernel := schema.Kernel{Name: "_Z4normPf"}
	node := &h.GPUs[7]
	simulate.Report(h, schema.Facts, began, kernel)
	simulate.Report(h, schema.Facts, began, schema.Runtime{
		ProcessID: id,
		API:       "hip",
		Env:       simulate.Env{},
		NodeIDs:   []int32{*node},
	})
	simulate.Report(h, schema.Facts, began, schema.Device{
		ProcessID: id,
		API:       "hip",
		NodeID:    node,
		Arch:      new("gfx90a:sramecc+:xnack-"),
	})
	simulate.Report(h, schema.Facts, began, schema.StreamMask{
		ProcessID: id,
		Stream:    new(uint64(1)),
		NodeID:    node,
		Words:     []uint32{0xffff},
	})
	simulate.Report(h, schema.Facts, began, schema.Binaries{
		ProcessID: id,
		Binaries:  []schema.Binary{{Path: "/opt/norm", IsProgram: true, Targets: []string{"gfx90a"}}},
	})
	for round := int64(1); round <= 2; round++ {
		now := began.Add(time.Duration(round) * time.Minute)
		isLast := round == 2
		process := schema.Process{ProcessID: id, OpenedKFD: true, Job: schema.Job{Scheduler: "slurm", JobID: "5"}}
		if isLast {
			process.EndedNS = new(int64(h.Uptime(now)))
		}
		simulate.Report(h, schema.Facts, now, process)
		simulate.Report(h, schema.Facts, now, schema.ProbeSession{ProcessID: id, Finished: isLast})
		simulate.Report(h, schema.Facts, now, schema.Failure{
			Source:  "slurm",
			SinceNS: int64(h.Uptime(began)),
			Error:   "simulated",
			Over:    isLast,
		})
		simulate.Report(h, schema.Detail, now, schema.EngineUse{
			ProcessID:  id,
			EngineID:   1,
			NodeID:     *node,
			Executions: round,
		})
		simulate.Report(h, schema.Detail, now, schema.KernelTotals{ProcessID: id, Totals: []schema.KernelTotal{{
			Kernel: kernel.Key(), NodeID: node, Calls: 3 * round, Timed: 3 * round, TotalNS: new(round * 5_000_003_000),
		}}})
		simulate.Report(h, schema.Detail, now, schema.Launches{
			ProcessID:  id,
			OriginNS:   now.UnixNano() - 10e9,
			WallClock:  true,
			Shapes:     []schema.Shape{{Kernel: kernel.Key(), NodeID: node}},
			Shape:      make([]int16, 3),
			StartNS:    []int64{0, 1e6, 3e9},
			DurationNS: []int64{1000, 2000, 5e9},
		})
	}
}
