// Package scale_test measures the pipeline under the load of a simulated fleet. docs/performance.md has the method.
package scale_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/schema"
)

// The collector's and the probe's defaults, on nodes that are never idle.
const (
	gpus         = 8
	kernels      = 200
	window       = 2 * time.Minute // of samples
	timingsEvery = 5 * time.Minute
	samples      = 12
	keptASecond  = 2 // launches, for each GPU
	jobLasts     = time.Hour
	wideJobSpan  = 8 // half of the nodes run jobs this wide, and the others jobs of their own
	booted       = 30 * 24 * time.Hour
)

// A message is due some time after the load's start. The first of a new job names it.
type message struct {
	simulate.Message
	lane   schema.Lane
	due    time.Duration
	newJob string
}

// A share is how many jobs in four are probed.
type share int

const (
	noJob    share = 0
	aQuarter share = 1
	everyJob share = 4
)

// A load is what a fleet's collectors send.
type load struct {
	testing.TB
	start    time.Time
	probed   share
	random   *rand.Rand
	topology schema.Topology
	agents   []schema.Agent
	names    []schema.Kernel
	keys     []int64
	nodes    []*node
	now      time.Duration
	out      []message
	launched int
}

type node struct {
	name      string
	number    int
	boot      uuid.UUID
	seq       map[schema.Lane]int64
	job       int // how many it has run
	processes []schema.Process
	isProbed  bool

	jobBegan, timingsSent time.Duration
}

func newLoad(t testing.TB, nodes int, probed share, start time.Time) *load {
	l := &load{TB: t, start: start, probed: probed, random: rand.New(rand.NewPCG(1, 2))}
	var err error
	template := simulate.NewHost(t.TempDir(), "node", simulate.MI300X, start)
	if l.topology, l.agents, err = collector.Describe(collector.Config{Root: template.Root, Host: template.Name}); err != nil {
		t.Fatal(err)
	}
	for k := range kernels {
		l.names = append(l.names, schema.Kernel{Name: fmt.Sprintf("_ZN2at6native29vectorized_elementwise_kernelILi%dEN3c108BFloat16ESt5arrayIPcLm3EEEEviT0_T1_", k)})
		l.keys = append(l.keys, l.names[k].Key())
	}
	for i := range nodes {
		name := fmt.Sprintf("node%04d", i)
		boot := uuid.NewSHA1(uuid.Nil, []byte(name+" under load"))
		l.nodes = append(l.nodes, &node{name: name, number: i, boot: boot, seq: map[schema.Lane]int64{}})
	}
	return l
}

func send[T schema.Record](l *load, n *node, lane schema.Lane, records ...T) {
	batch := schema.Batch{BootID: n.boot, RunID: uuid.NewSHA1(n.boot, nil), Seq: n.seq[lane] + 1, Uptime: booted + l.now, Wall: l.start.Add(l.now)}
	payloads, err := schema.Encode(batch, records, schema.MaxMessageBytes)
	if err != nil {
		l.Fatal(err)
	}
	n.seq[lane] += int64(len(payloads))
	for _, payload := range payloads {
		subject := schema.Subject{Lane: lane, Cluster: simulate.Cluster, Host: n.name, Kind: records[0].Kind()}
		l.out = append(l.out, message{Message: simulate.Message{Subject: subject.String(), Payload: payload}, lane: lane, due: l.now})
	}
}

// next returns the messages of the next stretch of time. Nodes and jobs are spread evenly over their periods.
func (l *load) next(stretch time.Duration) []message {
	l.out = nil
	for end := l.now + stretch; l.now < end; l.now += time.Second {
		for _, n := range l.nodes {
			first := n.number
			if n.number < len(l.nodes)/2 {
				first -= n.number % wideJobSpan
			}
			isDue := func(number int, period time.Duration) bool {
				return (l.now+time.Duration(number*617)*time.Second)%period == 0
			}
			if l.now == 0 {
				send(l, n, schema.Facts, l.agents...)
				send(l, n, schema.Facts, l.topology)
			}
			if l.now == 0 || isDue(first, jobLasts) {
				l.endJob(n)
				l.startJob(n, first)
			}
			if isDue(n.number, window) && l.now > 0 {
				l.sendSamples(n)
			}
			// The jobs that are running at the start are past their two early reports.
			if age := l.now - n.jobBegan; isDue(n.number, timingsEvery) || n.job > 1 && (age == 10*time.Second || age == time.Minute) {
				l.sendTimings(n, schema.Detail)
			}
			if l.now == 0 || isDue(n.number, schema.HeartbeatEvery) {
				send(l, n, schema.Facts, schema.Heartbeat{SinceNS: int64(booted), Version: "simulated"})
			}
		}
	}
	return l.out
}

func (l *load) endJob(n *node) {
	if n.processes == nil {
		return
	}
	l.sendTimings(n, schema.Facts)
	for i := range n.processes {
		n.processes[i].EndedNS = new(int64(booted + l.now - time.Second))
	}
	send(l, n, schema.Facts, n.processes...)
}

func (l *load) startJob(n *node, firstNode int) {
	n.job, n.processes, n.jobBegan = n.job+1, nil, l.now
	id, every := fmt.Sprint(n.job*100_000+firstNode), []int32{2, 3, 4, 5, 6, 7, 8, 9}
	for gpu := range gpus {
		n.processes = append(n.processes, schema.Process{
			ProcessID:    schema.ProcessID{PID: int32(1000*n.job + gpu), StartTicks: int64((booted + l.now) / (10 * time.Millisecond))},
			TopologyHash: &l.topology.Hash, Command: new("python3"), UID: new(uint32(1000)), User: new(fmt.Sprint("user", firstNode%200)),
			CPUs: new("0-127"), ROCmRelease: new("6.4.1"), OpenedKFD: true, Accessible: every, Used: every[gpu : gpu+1], Step: new("0"),
			Job: schema.Job{Scheduler: "slurm", JobID: id, JobName: new("train"), Account: new(fmt.Sprint("account", firstNode%20)), Partition: new("gpu")},
			Env: map[string]string{
				"SLURM_JOB_ID": id, "SLURM_JOB_NAME": "train", "SLURM_STEP_ID": "0", "SLURM_PROCID": fmt.Sprint((n.number-firstNode)*gpus + gpu),
				"SLURM_LOCALID": fmt.Sprint(gpu), "SLURM_JOB_GPUS": "0,1,2,3,4,5,6,7", "SLURM_STEP_GPUS": "0,1,2,3,4,5,6,7", "SLURM_GPUS_ON_NODE": "8",
				"ROCR_VISIBLE_DEVICES": "0,1,2,3,4,5,6,7", "HIP_VISIBLE_DEVICES": fmt.Sprint(gpu),
			},
		})
	}
	if send(l, n, schema.Facts, n.processes...); n.number == firstNode {
		l.out[len(l.out)-1].newJob = id
	}
	n.isProbed = (firstNode+firstNode/wideJobSpan)%4 < int(l.probed) // wide jobs begin on every eighth node
	if !n.isProbed {
		return
	}
	var runtimes []schema.Runtime
	var devices []schema.Device
	for _, p := range n.processes {
		runtimes = append(runtimes, schema.Runtime{ProcessID: p.ProcessID, API: "hip", Env: p.Env, NodeIDs: p.Used})
		devices = append(devices, schema.Device{ProcessID: p.ProcessID, API: "hip", NodeID: &p.Used[0], Name: new("AMD Instinct MI300X")})
	}
	send(l, n, schema.Facts, runtimes...)
	send(l, n, schema.Facts, devices...)
	send(l, n, schema.Facts, l.names...)
}

func noisy[T int16 | int32 | int64](l *load, level, spread T) []T {
	series := make([]T, samples)
	for i := range series {
		series[i] = level + T(l.random.Int64N(int64(spread)))
	}
	return series
}

func (l *load) sendSamples(n *node) {
	record := schema.Samples{TopologyHash: &l.topology.Hash}
	for i := range samples {
		record.AgoMS = append(record.AgoMS, int32(samples-1-i)*10_000)
	}
	for gpu, p := range n.processes {
		card, vram := l.topology.Cards[gpu], noisy[int64](l, 100<<30, 1<<30)
		record.Cards = append(record.Cards, schema.CardSeries{
			LocationID: card.LocationID, BusyPercent: noisy[int16](l, 80, 20), VRAMBytes: vram, PowerWatts: noisy[int16](l, 600, 150),
		})
		none := make([]int16, samples)
		record.Sensors = append(record.Sensors, schema.SensorSeries{
			HotspotCelsius: noisy[int16](l, 70, 8), MemoryCelsius: noisy[int16](l, 55, 4),
			ClockMHz: noisy[int16](l, 1700, 300), MemoryClockMHz: noisy[int16](l, 1300, 1),
			MemoryBusyPercent: noisy[int16](l, 30, 20), Joules: noisy[int32](l, 6000, 1500),
			ByPower:    noisy[int16](l, 20, 20),
			ByChipHeat: none, ByMemoryHeat: none, ByRegulatorHeat: none, ByProchot: none,
			PCIeReplays: new(int64), XGMIReadKB: new(l.random.Int64N(1 << 33)),
			XGMIWrittenKB: new(l.random.Int64N(1 << 33)),
		})
		record.Processes = append(record.Processes,
			schema.ProcessSeries{PID: p.PID, StartTicks: p.StartTicks, NodeID: p.Used[0], VRAMBytes: vram, EvictedMS: make([]int64, samples)})
	}
	send(l, n, schema.Detail, record)
}

// kernelTakes runs from 5 µs to 5 ms.
func kernelTakes(k int) int64 { return int64(5000 * math.Pow(1000, float64(k)/kernels)) }

// sendTimings sends each process's totals, with 12 buckets for each kernel, and its kept launches, of kernels drawn at random.
func (l *load) sendTimings(n *node, lane schema.Lane) {
	if !n.isProbed || l.now == n.timingsSent {
		return
	}
	var all []schema.KernelTotals
	var kept []schema.Launches
	var sessions []schema.ProbeSession
	for _, p := range n.processes {
		totals := schema.KernelTotals{ProcessID: p.ProcessID, Session: 1}
		calls := 100 + 5*(int64((booted+l.now)/time.Second)-p.StartTicks/100)
		for k, key := range l.keys {
			total := schema.KernelTotal{Kernel: key, NodeID: &p.Used[0], Calls: calls, Timed: calls / 2, TotalNS: new(calls * (kernelTakes(k) + l.random.Int64N(200)))}
			for bucket := range int16(12) {
				total.Buckets, total.Weights = append(total.Buckets, schema.Bucket(kernelTakes(k))+bucket-6), append(total.Weights, float32(calls)*l.random.Float32()/6)
			}
			totals.Totals = append(totals.Totals, total)
		}
		all, sessions = append(all, totals), append(sessions, schema.ProbeSession{ProcessID: p.ProcessID, Session: 1, Finished: lane == schema.Facts})
		kept = append(kept, l.launches(p, l.now-n.timingsSent))
	}
	send(l, n, schema.Detail, kept...)
	n.timingsSent = l.now
	send(l, n, lane, all...)
	if lane == schema.Facts {
		send(l, n, lane, sessions...)
	}
}

func (l *load) launches(p schema.Process, stretch time.Duration) schema.Launches {
	kept := schema.Launches{ProcessID: p.ProcessID, OriginNS: l.start.Add(l.now - stretch).UnixNano(), WallClock: true}
	var shapes [kernels]*int16
	for i := range keptASecond * int(stretch/time.Second) {
		l.launched++
		k := l.random.IntN(kernels)
		if shapes[k] = cmp.Or(shapes[k], new(int16(len(kept.Shapes)))); int(*shapes[k]) == len(kept.Shapes) {
			kept.Shapes = append(kept.Shapes, schema.Shape{
				Kernel: l.keys[k], NodeID: &p.Used[0], Stream: new(uint64(0x55d0c0de0000)), Grid: []int64{int64(256 * (k + 1) * 37), 1, 1}, Block: []int64{256, 1, 1},
			})
		}
		kept.Shape, kept.StartNS = append(kept.Shape, *shapes[k]), append(kept.StartNS, int64(i)*5e8+l.random.Int64N(4e8))
		kept.DurationNS, kept.QueuedNS = append(kept.DurationNS, kernelTakes(k)+l.random.Int64N(kernelTakes(k)/4)), append(kept.QueuedNS, l.random.Int64N(5e6))
	}
	return kept
}
