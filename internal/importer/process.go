package importer

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/gpuledger/gpuledger/internal/importer/formats"
	"github.com/gpuledger/gpuledger/schema"
)

// trace is what one pass over a file's launches finds.
type trace struct {
	processes []*process
	kernels   []int64 // the key of each of the file's kernels
	timings   uint64  // a hash of the launches that depends on neither their order nor the format
	unixTime  bool
	taken     map[schema.ProcessID]bool
}

type process struct {
	*formats.Process
	nodes              map[int64]*int32 // by the file's device number
	launches, unplaced int64
	first, last        int64

	from   origin
	record schema.Process
}

const (
	tickNS     = 1e7
	maxDevices = 1024
)

func survey(file *formats.File) (*trace, error) {
	t := &trace{taken: map[schema.ProcessID]bool{}}
	for _, p := range file.Processes {
		t.processes = append(t.processes, &process{Process: p, nodes: map[int64]*int32{}, first: math.MaxInt64})
	}
	for _, name := range file.Kernels {
		t.kernels = append(t.kernels, schema.Kernel{Name: name}.Key())
	}

	var totalNS int64
	return t, file.EachLaunch(func(l *formats.Launch) error {
		p := t.processes[l.Process]
		node, seen := p.nodes[l.Device]
		if !seen {
			if len(p.nodes) == maxDevices {
				return errors.New("one process names more than 1024 GPUs: the file is damaged")
			}
			node = p.Node(l.Device)
			p.nodes[l.Device] = node
		}
		p.launches++
		if node == nil {
			p.unplaced++
		}

		totalNS += l.Duration
		if totalNS < 0 {
			return errors.New("the launches add up to centuries: the timestamps are damaged")
		}
		p.first = min(p.first, l.Start)
		p.last = max(p.last, l.Start+l.Duration)
		t.unixTime = t.unixTime || l.Start >= formats.LeastUnixNS

		hash := mix(uint64(l.Start))
		hash = mix(hash + uint64(l.Duration))
		hash = mix(hash + uint64(t.kernels[l.Kernel]))
		t.timings += hash
		return nil
	})
}

// mix scatters the bits of a number.
func mix(n uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	n = (n ^ n>>32) * golden
	n = (n ^ n>>29) * golden
	return n ^ n>>32
}

// describe makes a process's record. It lived, as far as a trace tells, from its first launch to its last.
func (im *importer) describe(p *process, t *trace, host, fallbackJob string) {
	p.first = min(p.first, p.last)
	p.from = origin{cluster: im.Cluster, host: schema.Text(host), uptime: time.Duration(p.last)}

	r := &p.record
	r.PID = int32(p.PID)
	r.StartTicks = p.first / tickNS
	r.OpenedKFD = true
	if t.unixTime { // as if the host had booted at the first launch
		p.from.uptime = time.Duration(p.last - p.first)
		p.from.wall = time.Unix(0, p.last)
		r.StartTicks = 0
	}
	for t.taken[r.ProcessID] { // Processes in containers share pids.
		r.StartTicks++
	}
	t.taken[r.ProcessID] = true
	r.EndedNS = new(int64(p.from.uptime))

	p.describeGPUs()
	im.describeJob(p, fallbackJob)
}

func (p *process) describeGPUs() {
	r := &p.record
	if p.Topology != nil {
		r.TopologyHash = &p.Topology.Hash
		r.Accessible = []int32{}
		for _, agent := range p.Topology.Agents { // The profiler lists the nodes that it may open.
			if agent.Type == "GPU" {
				r.Accessible = append(r.Accessible, agent.NodeID)
			}
		}
	}
	for _, node := range p.nodes {
		if node != nil && !slices.Contains(r.Used, *node) {
			r.Used = append(r.Used, *node)
		}
	}
	slices.Sort(r.Used)
}

// describeJob believes the Slurm job in a process's environment, unless --job names another.
func (im *importer) describeJob(p *process, fallbackJob string) {
	r := &p.record
	if len(p.Env) > 0 {
		r.Env, r.EnvCut = im.AllowList.Filter(func(yield func(string) bool) {
			for _, name := range slices.Sorted(maps.Keys(p.Env)) {
				if !yield(name + "=" + p.Env[name]) {
					return
				}
			}
		})
	}

	slurmID := cmp.Or(r.Env["SLURM_JOB_ID"], r.Env["SLURM_JOBID"])
	_, err := strconv.ParseUint(slurmID, 10, 32)
	isOverruled := im.Job != "" && im.Job != slurmID
	if err != nil || isOverruled {
		r.Job = schema.Job{Scheduler: "import", JobID: cmp.Or(im.Job, fallbackJob)}
		return
	}

	attempt, _ := strconv.ParseUint(r.Env["SLURM_RESTART_COUNT"], 10, 16) // unset before the first requeue
	r.Job = schema.Job{
		Scheduler: "slurm",
		JobID:     slurmID,
		Attempt:   int32(attempt),
		JobName:   known(r.Env["SLURM_JOB_NAME"]),
		Account:   known(r.Env["SLURM_JOB_ACCOUNT"]),
		Partition: known(r.Env["SLURM_JOB_PARTITION"]),
	}
	r.User = known(r.Env["SLURM_JOB_USER"])
	r.Step = known(r.Env["SLURM_STEP_ID"])
}
