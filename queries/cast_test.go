package queries_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// A task is a process under any scheduler. GPUs are positions on an MI210 host, whose KFD nodes are 2 to 9.
type task struct {
	env      string // NAME=value, with | between them
	opens    []int  // nil for all
	uses     []int
	from, to time.Duration // before now; from is a minute unless set, and to is zero while it runs
	edit     func(*schema.Process)
}

// A cast is one job, alone on a host that has been watched for an hour.
type cast struct {
	scheduler string
	granted   []int // by SLURM_JOB_GPUS or the kubelet
	tasks     []task
	gresOrder []int                             // the GPU behind each of Slurm's numbers; nil for KFD order
	also      func(h *simulate.Host, id string) // reports more
	unwatched bool
}

// repeat returns n tasks, in whose variables # stands for their number.
func repeat(n int, model task) []task {
	tasks := slices.Repeat([]task{model}, n)
	for i := range tasks {
		tasks[i].env = strings.ReplaceAll(model.env, "#", fmt.Sprint(i))
	}
	return tasks
}

// firstTask names a cast's first task, if that started a minute ago.
func firstTask(h *simulate.Host) schema.ProcessID {
	started := h.Uptime(h.Epoch.Add(-time.Minute))
	return schema.ProcessID{PID: 100, StartTicks: int64(started / (10 * time.Millisecond))}
}

func kfdNodes(h *simulate.Host, gpus []int) []int32 {
	nodes := []int32{}
	for _, gpu := range gpus {
		nodes = append(nodes, h.GPUs[gpu])
	}
	return nodes
}

func (c cast) environment(t task) simulate.Env {
	env := simulate.Env{}
	if c.scheduler == "slurm" && c.granted != nil {
		env["SLURM_JOB_GPUS"] = simulate.List(c.granted)
	}
	for variable := range strings.SplitSeq(t.env, "|") {
		if name, value, found := strings.Cut(variable, "="); found {
			env[name] = value
		}
	}
	return env
}

// publish reports the job under that id, on the host "h" + id.
func (c cast) publish(s *stacktest.Stack, id string) {
	h := s.Host("h"+id, simulate.MI210)
	var gresConf string
	for _, gpu := range c.gresOrder {
		gresConf += fmt.Sprintf("Name=gpu File=/dev/dri/renderD%d\n", 128+gpu)
	}
	if gresConf != "" {
		h.Write("etc/slurm/gres.conf", "%s", gresConf)
	}
	topology, agents, err := collector.Describe(collector.Config{Root: h.Root, Host: h.Name})
	s.Must(err)
	simulate.Report(h, schema.Facts, h.Epoch.Add(-time.Hour), agents...)
	simulate.Report(h, schema.Facts, h.Epoch.Add(-time.Hour), topology)

	var processes []schema.Process
	for i, t := range c.tasks {
		p := c.process(h, t)
		p.PID = int32(100 + i)
		p.JobID = id
		p.TopologyHash = &topology.Hash
		if t.edit != nil {
			t.edit(&p)
		}
		processes = append(processes, p)
	}
	simulate.Report(h, schema.Facts, h.Epoch, processes...)

	since := h.Epoch.Add(-time.Hour)
	if c.unwatched {
		since = h.Epoch.Add(-30 * time.Second)
	}
	simulate.Report(h, schema.Facts, h.Epoch, schema.Heartbeat{SinceNS: int64(h.Uptime(since))})
	if c.also != nil {
		c.also(h, id)
	}
	s.Must(h.Publish(s.Context(), s.NATS))
}

func (c cast) process(h *simulate.Host, t task) schema.Process {
	started := h.Uptime(h.Epoch.Add(-cmp.Or(t.from, time.Minute)))
	p := schema.Process{
		ProcessID:  schema.ProcessID{StartTicks: int64(started / (10 * time.Millisecond))},
		Job:        schema.Job{Scheduler: c.scheduler, JobName: new("train"), Account: new("ml")},
		ParentPID:  new(int32(50)),
		Command:    new("python3"),
		Env:        c.environment(t),
		OpenedKFD:  true,
		Accessible: h.GPUs,
		Used:       kfdNodes(h, t.uses),
	}
	if t.opens != nil {
		p.Accessible = kfdNodes(h, t.opens)
	}
	if t.to != 0 {
		p.EndedNS = new(int64(h.Uptime(h.Epoch.Add(-t.to))))
	}
	if c.scheduler == "slurm" {
		p.Step = new("0")
	}
	if c.scheduler == "kubernetes" && c.granted != nil {
		p.Granted = kfdNodes(h, c.granted)
	}
	return p
}

// A castCase names the errors and warnings that a job raises, and a part of their evidence and fixes.
type castCase struct {
	name, raises, says string
	cast
}

func expectFindings(s *stacktest.Stack, cases []castCase) {
	s.Helper()
	for i, c := range cases {
		c.publish(s, fmt.Sprint(i+1))
	}
	s.Wait()
	s.Expect("SELECT script, error FROM refresh_failures")

	for i, c := range cases {
		id := fmt.Sprint(i + 1)
		got := s.Rows(`
			SELECT coalesce(string_agg(code, ' ' ORDER BY code), '')
			FROM jobs j LEFT JOIN job_findings f
				ON f.job_key = j.job_key AND (severity <> 'advice' OR strpos($2, code) > 0)
			WHERE j.job_id = $1 GROUP BY j.job_key`, id, c.raises)
		words := strings.Join(s.Rows("SELECT evidence || ' ' || fix FROM job_findings WHERE job_id = $1", id), "\n")
		if !slices.Equal(got, []string{c.raises}) || !strings.Contains(words, c.says) {
			s.Errorf("%s raised %q, and said\n%s\nwant %q, and\n%s", c.name, got, words, c.raises, c.says)
		}
	}
	s.Expect(`SELECT job_id, fix FROM job_findings JOIN jobs USING (job_id, job_key)
		WHERE scheduler <> 'slurm' AND fix ~* 'sbatch|srun|sacct|slurm|gres|cgroup\.conf|ConstrainDevices'`)
}
