package simulate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/schema"
)

// A PastJob is one host's part of a confined Slurm job: one process. GPUs are positions in Host.GPUs.
type PastJob struct {
	ID, Name, User, Account string
	From, To                time.Time
	Rank                    int
	Granted, Uses           []int
	Env                     Env                      // beside what Slurm sets
	Busy                    func(at time.Time) int16 // the percentage of each GPU that it uses; 100
	VRAM                    int64                    // on each of them
	Kernels                 []PastKernel
	Binaries                []schema.Binary

	live *schema.ProcessID // set if it is the past of a process in the tree
}

// PID is that of its process.
func (j PastJob) PID() int32 { return int32(100_000 + hash(j.ID, j.Rank)%1_000_000) }

// A PastKernel takes a part of a job's time on each GPU that it uses.
type PastKernel struct {
	Name   string
	Engine *int64
	Share  float64
	Takes  time.Duration // one call
}

// A Run is a stretch of a host's past in which its collector was reporting.
type Run struct {
	From, To time.Time
	Jobs     []PastJob       // those outside the stretch are skipped
	Slowdown map[int]float64 // how many times as long kernels take on some GPUs
	Errors   []PastErrors
	Dropped  int64 // messages of detail
	// Closely has the run sampled as a collector would, and not once in half an hour.
	Closely bool
	// These are only for such a run.
	Unowned     []UnownedVRAM
	WithSensors bool
	Throttles   []Throttle
}

// PastErrors is a reading of a card's RAS counters.
type PastErrors struct {
	At                         time.Time
	Card                       int
	Correctable, Uncorrectable int64
	Deferred                   *int64
}

type replay struct {
	*Host
	Run
	out      *sender
	topology schema.Topology
	agents   []schema.Agent
}

// newReplay begins a run on the hardware that the tree holds now. The seed decides the run's id.
func (h *Host) newReplay(run Run, seed []byte) *replay {
	topology, agents, err := collector.Describe(collector.Config{Root: h.Root, Host: h.Name})
	h.keepError(err)
	out := h.newSender(uuid.NewSHA1(h.BootID, seed))
	return &replay{Host: h, Run: run, out: out, topology: topology, agents: agents}
}

func (r *replay) sendHardware(at time.Time) {
	send(r.out, schema.Facts, at, r.agents...)
	send(r.out, schema.Facts, at, r.topology)
}

// Replay puts in the outbox what a collector would have sent in a run, had the hardware been what the tree
// holds now. The same run gives the same messages, so sending it again changes nothing.
func (h *Host) Replay(run Run) {
	isOutside := func(j PastJob) bool { return !j.To.After(run.From) || !j.From.Before(run.To) }
	run.Jobs = slices.DeleteFunc(slices.Clone(run.Jobs), isOutside)

	r := h.newReplay(run, fmt.Append(nil, run.From.Unix()))
	r.sendSamples(r.topology.Cards) // first, so that the hours are rolled up once
	r.sendHardware(run.From)
	for _, e := range run.Errors {
		send(r.out, schema.Facts, e.At, schema.ErrorCounts{
			LocationID:    uint32(pciBus(e.Card) << 8),
			Correctable:   e.Correctable,
			Uncorrectable: e.Uncorrectable,
			Deferred:      e.Deferred,
		})
	}

	var processes []schema.Process
	var binaries []schema.Binaries
	for _, job := range run.Jobs {
		processes = append(processes, r.process(job))
		if job.Binaries != nil {
			binaries = append(binaries, schema.Binaries{ProcessID: r.processID(job), Binaries: job.Binaries})
		}
	}
	send(r.out, schema.Facts, run.To, processes...)
	send(r.out, schema.Facts, run.To, binaries...)
	r.sendKernels()

	heartbeat := schema.Heartbeat{SinceNS: int64(h.Uptime(run.From)), Version: "simulated", DroppedDetail: run.Dropped}
	send(r.out, schema.Facts, run.To, heartbeat)
}

func (r *replay) processID(job PastJob) schema.ProcessID {
	if job.live != nil {
		return *job.live
	}
	return schema.ProcessID{
		PID:        job.PID(),
		StartTicks: int64(r.Uptime(job.From) / (10 * time.Millisecond)),
	}
}

func (r *replay) kfdNodes(gpus []int) []int32 {
	nodes := []int32{}
	for _, gpu := range gpus {
		nodes = append(nodes, r.GPUs[gpu])
	}
	return nodes
}

func (r *replay) process(job PastJob) schema.Process {
	p := schema.Process{
		ProcessID:    r.processID(job),
		TopologyHash: &r.topology.Hash,
		Command:      new("python3"),
		User:         &job.User,
		Step:         new("0"),
		ROCmRelease:  new("6.4.1"),
		OpenedKFD:    true,
		Accessible:   r.kfdNodes(job.Granted),
		Used:         r.kfdNodes(job.Uses),
		Env: Env{
			"SLURM_PROCID":         fmt.Sprint(job.Rank),
			"SLURM_JOB_GPUS":       List(job.Granted),
			"ROCR_VISIBLE_DEVICES": List(Span(0, len(job.Granted)-1)),
		},
		Job: schema.Job{
			Scheduler: "slurm", JobID: job.ID, JobName: &job.Name, Account: &job.Account, Partition: new("gpu"),
		},
	}
	maps.Copy(p.Env, job.Env)
	if !job.To.After(r.To) {
		p.EndedNS = new(int64(r.Uptime(job.To)))
	}
	return p
}

// sendKernels sends the totals of the jobs that ended in the run. One call in a thousand was timed.
func (r *replay) sendKernels() {
	var names []schema.Kernel
	var all []schema.KernelTotals
	var uses []schema.EngineUse
	for _, job := range r.Jobs {
		if job.Kernels == nil || job.To.After(r.To) {
			continue
		}
		executions := map[int64]int64{}
		totals := schema.KernelTotals{ProcessID: r.processID(job), Session: 1}
		for _, kernel := range job.Kernels {
			name := schema.Kernel{Name: kernel.Name}
			calls := int64(kernel.Share * float64(job.To.Sub(job.From)) / float64(kernel.Takes))
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
			if kernel.Engine != nil {
				executions[*kernel.Engine] += calls
			}
			for _, gpu := range job.Uses {
				each := time.Duration(cmp.Or(r.Slowdown[gpu], 1) * float64(kernel.Takes))
				timing := Timing{Kernel: kernel.Name, Calls: calls, Timed: calls / 1000, Each: each}
				totals.Totals = append(totals.Totals, timing.total(&r.GPUs[gpu], kernel.Engine))
			}
		}
		all = append(all, totals)
		for engine, count := range executions {
			for _, node := range r.kfdNodes(job.Uses) {
				uses = append(uses, schema.EngineUse{
					ProcessID: totals.ProcessID, Session: 1, EngineID: engine, NodeID: node, Executions: count,
				})
			}
		}
	}
	send(r.out, schema.Facts, r.To, names...)
	send(r.out, schema.Facts, r.To, all...)
	send(r.out, schema.Facts, r.To, uses...)
}
