package scale_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/schema"
)

const (
	day         = 24 * time.Hour
	fleetUptime = 400 * day
)

// A fleetHost makes the messages of one host of the year. Its times are ages.
type fleetHost struct {
	template *simulate.Host
	number   int
	now      time.Time
	inBigJob bool
	sent     map[schema.Lane]int64
	out      simulate.Host
	random   *rand.Rand
	topology schema.Topology
	ranks    []fleetRank
}

type fleetRank struct {
	schema.ProcessID
	gpu, busy int
	from, to  time.Duration
}

func put[T schema.Record](h *fleetHost, lane schema.Lane, age time.Duration, records ...T) {
	name := fmt.Sprintf("node%04d", h.number)
	boot := uuid.NewSHA1(uuid.Nil, []byte(name))
	batch := schema.Batch{BootID: boot, RunID: uuid.NewSHA1(boot, nil), Seq: h.sent[lane] + 1, Uptime: fleetUptime - age, Wall: h.now.Add(-age)}
	payloads, err := schema.Encode(batch, records, schema.MaxMessageBytes)
	h.out.Err, h.sent[lane] = cmp.Or(h.out.Err, err), h.sent[lane]+int64(len(payloads))
	for _, payload := range payloads {
		subject := schema.Subject{Lane: lane, Cluster: simulate.Cluster, Host: name, Kind: records[0].Kind()}
		h.out.Outbox = append(h.out.Outbox, simulate.Message{Subject: subject.String(), Payload: payload})
	}
}

func (h *fleetHost) hour() *simulate.Host {
	h.random = rand.New(rand.NewPCG(uint64(h.number), 0))
	h.hardware()
	var smallJobsEnd time.Duration
	if h.inBigJob {
		smallJobsEnd = 45 * time.Minute
		h.job(bigJob, 8*h.number, simulate.Span(0, 7), 8, 95, 40*time.Minute, 0)
	}
	h.job(fmt.Sprint(8_000_000+2*h.number), 0, simulate.Span(0, 3), 4, 90, 55*time.Minute, smallJobsEnd)
	h.job(fmt.Sprint(8_000_001+2*h.number), 0, []int{4, 5}, 2-h.number%4/3, []int{10, 70, 40}[h.number%3], 55*time.Minute, smallJobsEnd)
	for age := 58 * time.Minute; age >= 0; age -= 2 * time.Minute {
		put(h, schema.Detail, age, h.window(age))
	}
	put(h, schema.Facts, 0, schema.Heartbeat{SinceNS: int64(fleetUptime - time.Hour), Version: "simulated"})
	return &h.out
}

// hardware reports a driver upgrade on every host, and a swap and errors on a few.
func (h *fleetHost) hardware() {
	topology, agents, err := collector.Describe(collector.Config{Root: h.template.Root, Host: h.template.Name})
	if h.out.Err = err; err != nil {
		return
	}
	report := func(age time.Duration, driver string, step uint64, changed []schema.Agent) {
		for _, agent := range changed {
			if agent.UniqueID != nil && agent.HiveID != nil {
				*agent.UniqueID, *agent.HiveID = *agent.UniqueID+step, *agent.HiveID+step
			}
		}
		topology.DriverVersion = &driver
		topology.Seal(agents)
		put(h, schema.Facts, age, agents...)
		put(h, schema.Facts, age, topology)
	}
	report(365*day, "6.8.5", uint64(2*h.number), agents)
	report(10*day+time.Duration(h.number)*time.Minute, "6.10.5", 0, nil)
	for count := range int64(4) {
		for _, card := range topology.Cards {
			if erring := h.number%50 == 1 && card.LocationID == topology.Cards[0].LocationID; count == 0 || erring {
				put(h, schema.Facts, time.Duration(9-count)*day, schema.ErrorCounts{LocationID: card.LocationID, Correctable: count * count})
			}
		}
	}
	if h.number%50 == 1 {
		*agents[len(agents)-1].UniqueID++
		report(5*day, "6.10.5", 0, nil)
	}
	h.topology = topology
}

// job starts a rank on each of the first GPUs of a grant.
func (h *fleetHost) job(id string, firstRank int, granted []int, ranks, busy int, from, to time.Duration) {
	var nodes []int32
	for _, gpu := range granted {
		nodes = append(nodes, h.template.GPUs[gpu])
	}
	user := h.number * 7 % 400
	if id == bigJob {
		user = 0
	}
	for local, gpu := range granted[:ranks] {
		rank := fleetRank{schema.ProcessID{PID: int32(5000 + len(h.ranks)), StartTicks: int64((fleetUptime - from) / (10 * time.Millisecond))}, gpu, busy, from, to}
		h.ranks = append(h.ranks, rank)
		process := schema.Process{
			ProcessID: rank.ProcessID, TopologyHash: &h.topology.Hash, Command: new("python3"), User: new(fmt.Sprint("user", user)), Step: new("0"),
			ROCmRelease: new("6.4.1"), OpenedKFD: true, Accessible: nodes, Used: nodes[local : local+1],
			Job: schema.Job{
				Scheduler: "slurm", JobID: id, JobName: new(fmt.Sprint("train-", user)), Account: new(fmt.Sprint("account", user%40)), Partition: new("gpu"),
			},
			Env: simulate.Env{
				"SLURM_PROCID": fmt.Sprint(firstRank + local), "SLURM_JOB_GPUS": simulate.List(granted),
				"ROCR_VISIBLE_DEVICES": simulate.List(simulate.Span(0, len(granted)-1)), "HIP_VISIBLE_DEVICES": fmt.Sprint(local),
			},
		}
		if to > 0 {
			process.EndedNS = new(int64(fleetUptime - to))
		}
		put(h, schema.Facts, to, process)
		binaries := []schema.Binary{
			simulate.Program(fmt.Sprintf("/home/user%d/bin/train", user), []string{"gfx90a", "gfx942"}[h.template.Model.GFX/90402*(user%2):]...),
		}
		for i := 0; id == bigJob && i < 20; i++ {
			binaries = append(binaries, simulate.Built(fmt.Sprintf("/opt/rocm/lib/lib%02d.so", i), "bundle", "gfx908", "gfx90a", "gfx942", "gfx1100"))
		}
		put(h, schema.Facts, to, schema.Binaries{ProcessID: rank.ProcessID, Binaries: binaries})
		h.kernels(rank, id == bigJob, local == 0)
	}
}

// kernels reports 200 kernels and four launches a second for a rank of the big job, and 50 kernels for any other.
func (h *fleetHost) kernels(rank fleetRank, isBig, withNames bool) {
	count, first, slowdown, node := 50, 20*h.number, 1.0, &h.template.GPUs[rank.gpu]
	if isBig {
		count, first = 200, 0
	}
	if h.number%100 == 1 && rank.gpu == 2 {
		slowdown = 1.4
	}
	var names []schema.Kernel
	totals := schema.KernelTotals{ProcessID: rank.ProcessID, Session: 1}
	launches := schema.Launches{ProcessID: rank.ProcessID, OriginNS: h.now.Add(-rank.from).UnixNano(), WallClock: true}
	for i := range count {
		kernel, each := schema.Kernel{Name: fmt.Sprintf("_Z12kernel_%05dPKfPfi", first+i)}, int64(slowdown*float64(20_000+2000*i))
		total := schema.KernelTotal{Kernel: kernel.Key(), NodeID: node, Calls: 40_000, Timed: 400, TotalNS: new(40_000 * each)}
		if i%5 == 0 {
			total.EngineID = new(simulate.HipBLASLt)
		}
		for bucket := range int16(8) {
			total.Buckets, total.Weights = append(total.Buckets, schema.Bucket(each)+bucket-4), append(total.Weights, 5000)
		}
		names, totals.Totals = append(names, kernel), append(totals.Totals, total)
		launches.Shapes = append(launches.Shapes, schema.Shape{Kernel: total.Kernel, NodeID: node, Grid: []int64{65536, 1, 1}, Block: []int64{256, 1, 1}})
	}
	if withNames {
		put(h, schema.Facts, rank.to, names...)
	}
	put(h, schema.Facts, rank.to, totals)
	for at := time.Duration(0); isBig && at < rank.from; at += time.Second / 4 {
		i := h.random.IntN(count)
		launches.Shape, launches.StartNS = append(launches.Shape, int16(i)), append(launches.StartNS, int64(at))
		launches.DurationNS = append(launches.DurationNS, *totals.Totals[i].TotalNS/40_000+h.random.Int64N(2000))
	}
	if isBig {
		put(h, schema.Detail, 0, launches)
	}
}

// window is the twelve samples up to an age. Every reading wavers, so that they compress no better than real ones.
func (h *fleetHost) window(age time.Duration) schema.Samples {
	const n = 12
	window := schema.Samples{TopologyHash: &h.topology.Hash}
	for i := range int32(n) {
		window.AgoMS = append(window.AgoMS, (n-1-i)*10_000)
	}
	for _, card := range h.topology.Cards {
		window.Cards = append(window.Cards, schema.CardSeries{
			LocationID: card.LocationID, BusyPercent: make([]int16, n), VRAMBytes: make([]int64, n), PowerWatts: slices.Repeat([]int16{130}, n),
		})
	}
	for _, rank := range h.ranks {
		series := schema.ProcessSeries{PID: rank.PID, StartTicks: rank.StartTicks, NodeID: h.template.GPUs[rank.gpu], EvictedMS: make([]int64, n)}
		card, partitions := window.Cards[rank.gpu/h.template.Model.Partitions], h.template.Model.Partitions
		for i, ago := range window.AgoMS {
			held := int64(-1)
			if at := age + time.Duration(ago)*time.Millisecond; at < rank.from && at >= rank.to {
				held = (int64(rank.busy)<<29 + h.random.Int64N(1<<16)<<12) / int64(partitions)
				card.VRAMBytes[i] += held
				card.BusyPercent[i] += int16((rank.busy - h.random.IntN(8)) / partitions)
				card.PowerWatts[i] = 130 + 6*card.BusyPercent[i] + int16(h.random.IntN(20))
			}
			series.VRAMBytes = append(series.VRAMBytes, held)
		}
		if slices.Max(series.VRAMBytes) >= 0 {
			window.Processes = append(window.Processes, series)
		}
	}
	return window
}
