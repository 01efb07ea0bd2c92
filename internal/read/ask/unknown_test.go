package ask_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/schema"
)

const occupancy = `SELECT host, state, unknown_why, count(*) FROM gpu_occupancy
	GROUP BY host, state, unknown_why ORDER BY host, state`

// process is one that began at the given time, under the hardware that the host has now.
func (p paper) process(h *simulate.Host, pid int32, began time.Time, scheduler, job string) schema.Process {
	topology, _, err := collector.Describe(collector.Config{Root: h.Root, Host: h.Name})
	p.Must(err)
	return schema.Process{
		ProcessID:    schema.ProcessID{PID: pid, StartTicks: int64(h.Uptime(began) / (10 * time.Millisecond))},
		TopologyHash: &topology.Hash,
		User:         new("cat"),
		Job:          schema.Job{Scheduler: scheduler, JobID: job},
	}
}

func (p paper) reportEnded(h *simulate.Host, process schema.Process, to float64) {
	process.EndedNS = new(int64(h.Uptime(p.at(to))))
	simulate.Report(h, schema.Facts, p.at(to), process)
}

// watchLately gives each host a collector that has been reporting until now.
func (p paper) watchLately(hosts ...*simulate.Host) {
	for _, h := range hosts {
		h.Recall()
	}
	p.Collect(hosts...)
}

// A host is watched for four hours. Job 1 has two cards throughout, and uses one at 100%.
// From 01:00 to 03:00, jobs 2 and 3 are there with only their extern steps.
func heldHost(p paper) *simulate.Host {
	h := p.Host("held", simulate.MI210)
	p.replay(h, 0, 4, p.job("1", "ann", 0, 4, gpus(0, 1), gpus(0), 100, 1))
	for i, job := range []string{"2", "3"} {
		extern := p.process(h, int32(10+i), p.at(1), "slurm", job)
		extern.Step = new("extern")
		p.reportEnded(h, extern, 3)
	}
	return h
}

// tellGrants reports a later step of jobs 2 and 3, which shows that they had three cards and one.
func tellGrants(p paper, h *simulate.Host) {
	for i, granted := range []string{"2,3,4", "5"} {
		step := p.process(h, int32(20+i), p.at(2), "slurm", fmt.Sprint(2+i))
		step.Step, step.Env = new("0"), simulate.Env{"SLURM_STEP_GPUS": granted}
		p.reportEnded(h, step, 2.5)
	}
}

const jobsUnknown = `SELECT job_id, granted_hours, idle_hours, busy_hours, no_data_hours, unknown_grant_hours
	FROM job_usage ORDER BY job_id`

func expectGrantsKnown(p paper) {
	p.Helper()
	p.expect(fleetHours, "0|8|2|1|1|0", "1|8|6|1|1|0", "2|8|6|1|1|0", "3|8|2|1|1|0")
	p.expect(jobsUnknown, "1|8|4|4|0|0", "2|6|6|0|0|0", "3|2|2|0|0|0")
	p.expect("SELECT sum(sampled_hours), sum(unknown_grant_hours) FROM capacity_hourly", "32|0")
	p.expect("SELECT sum(granted_hours), sum(no_data_hours), sum(unknown_grant_hours) FROM usage_daily", "16|0|0")
}

func TestAnUnknownGrantGivesNoDataUntilItIsKnown(t *testing.T) {
	p := newPaper(t)
	h := heldHost(p)
	p.send(h)
	// Either job may have had the other six cards, which count once for the fleet.
	p.expect(fleetHours, "0|8|2|1|1|0", "1|2|2|1|1|6", "2|2|2|1|1|6", "3|8|2|1|1|0")
	p.expect(jobsUnknown, "1|8|4|4|0|0", "2|0|0|NULL|12|12", "3|0|0|NULL|12|12")
	p.expect(userDays, "0|ann|8|4|4|0", "0|cat|0|0|NULL|24")
	p.expect("SELECT sum(sampled_hours), sum(unknown_grant_hours) FROM capacity_hourly", "20|12")
	p.answers("idle-holders", "user_name idle", "ann|4.0")
	p.answers("demand", "peak p95_at_most", "2.0|8.0")

	p.Exec("TRUNCATE ledger.samples") // The correction needs none.
	tellGrants(p, h)
	p.send(h)
	expectGrantsKnown(p)
}

func TestUnknownGrantsDoNotDependOnTheOrderOfArrival(t *testing.T) {
	p := newPaper(t)
	h := heldHost(p)
	tellGrants(p, h)
	messages := h.Outbox
	rand.New(rand.NewPCG(3, 4)).Shuffle(len(messages), func(i, j int) {
		messages[i], messages[j] = messages[j], messages[i]
	})
	for one := range slices.Chunk(messages, 1) {
		h.Outbox = one
		p.send(h)
	}
	expectGrantsKnown(p)
}

// Each case has one hour of the same host to itself.
func TestWhatLeavesGPUsUnknown(t *testing.T) {
	p := newPaper(t)
	h := p.Host("node", simulate.MI210)
	use := func(process *schema.Process) {
		process.OpenedKFD, process.Accessible, process.Used = true, h.GPUs, h.GPUs[:2]
	}
	step := func(name string, env simulate.Env) func(*schema.Process) {
		return func(process *schema.Process) { process.Step, process.Env = &name, env }
	}
	cases := []struct {
		name, scheduler string
		edit            func(*schema.Process)
		want            string // hours present, touched and with no data
	}{
		{"ssh", "user", use, "8|2|0"},
		{"docker", "container", use, "8|2|0"},
		{"flux", "flux", use, "2|2|6"},
		{"a pod that the kubelet did not list", "kubernetes", use, "2|2|6"},
		{"a pod with no GPU", "kubernetes", func(process *schema.Process) { process.Granted = []int32{} }, "8|0|0"},
		{"a script with no GPU", "slurm", step("batch", simulate.Env{"SLURM_JOB_ID": "1"}), "8|0|0"},
		{"a script with no variables", "slurm", step("batch", simulate.Env{}), "0|0|8"},
		{"a script with a GPU that the host lacks", "slurm",
			step("batch", simulate.Env{"SLURM_JOB_ID": "1", "SLURM_JOB_GPUS": "9"}), "0|0|8"},
		{"a use that is unknown", "user", func(process *schema.Process) { process.OpenedKFD = true }, "0|0|8"},
		{"an unknown use of a known grant", "kubernetes", func(process *schema.Process) {
			process.OpenedKFD, process.Granted = true, h.GPUs[:1]
		}, "0|0|8"},
	}
	last := float64(len(cases))
	p.replay(h, 0, last+1)
	for i, c := range cases {
		process := p.process(h, int32(10+i), p.at(float64(i)), c.scheduler, fmt.Sprint(i))
		c.edit(&process)
		p.reportEnded(h, process, float64(i+1))
	}
	simulate.Report(h, schema.Facts, p.at(last+0.25), schema.Failure{
		Source: "kubernetes", SinceNS: int64(h.Uptime(p.at(last))), Error: "connection refused", Over: true,
	})
	p.send(h)

	const hour = "SELECT present_hours, touched_hours, no_data_hours FROM capacity_hourly WHERE hour = $1"
	for i, c := range cases {
		if got := p.Rows(hour, p.at(float64(i))); !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s gives %v, want %s", c.name, got, c.want)
		}
	}
	if got := p.Rows(hour, p.at(last)); !slices.Equal(got, []string{"6|0|2"}) {
		t.Errorf("a quarter of an hour without the kubelet gives %v", got)
	}
	p.expect("SELECT sum(idle_hours) FROM job_usage", "0")
}

func TestCanStartOffersOnlyHostsThatAreKnownToBeFreeAndSound(t *testing.T) {
	p := newPaper(t)
	held, login := p.Host("held", simulate.MI210), p.Host("login", simulate.MI210)
	faulty := p.Host("faulty", simulate.MI210)
	extern := held.Start(simulate.Process{Job: "1", Step: "extern", CleanEnv: true, NoDriver: true})
	held.Start(simulate.Process{Job: "2", Granted: gpus(0, 1), Uses: gpus(0)})
	login.Start(simulate.Process{Uses: gpus(0, 1, 2)})
	faulty.Remove(fmt.Sprint("sys/class/kfd/kfd/topology/nodes/", faulty.GPUs[7]))
	p.watchLately(held, login, faulty)

	p.expect(occupancy, "faulty|free|NULL|7", "held|granted|NULL|1", "held|unknown|grant|6", "held|used|NULL|1",
		"login|free|NULL|5", "login|used|NULL|3")
	const columns = "could_start best_host free unknown faulty"
	p.answers("can-start gpus=4", columns, "yes|login|5|6|7")
	p.answers("can-start gpus=6", columns, "unknown||5|6|7")
	p.answers("can-start gpus=7", columns, "no||5|6|7")

	held.End(extern.PID)
	p.Collect(held)
	p.answers("can-start gpus=6", columns, "only across hives|held|11|0|7")
}

// The first card drops out, so each of the others gets the node number of the one before it.
func TestBusyGPUsStayBusyWhenACardDropsOut(t *testing.T) {
	p := newPaper(t)
	h := p.Host("node", simulate.MI210)
	now := time.Now()
	h.Replay(simulate.Run{From: now.Add(-time.Hour), To: now, Jobs: []simulate.PastJob{
		{ID: "1", From: now.Add(-time.Hour), To: now.Add(time.Hour), Granted: gpus(0, 2, 3), Uses: gpus(0, 2)},
	}})

	const nodes = "sys/class/kfd/kfd/topology/nodes/"
	h.Remove(fmt.Sprint(nodes, h.GPUs[0]))
	for _, node := range h.GPUs[1:] {
		h.Move(fmt.Sprint(nodes, node), fmt.Sprint(nodes, node-1))
	}
	topology, agents, err := collector.Describe(collector.Config{Root: h.Root, Host: h.Name})
	p.Must(err)
	simulate.Report(h, schema.Facts, now.Add(-time.Minute), agents...)
	simulate.Report(h, schema.Facts, now.Add(-time.Minute), topology)
	p.send(h)
	p.expect("SELECT pci_address, state FROM gpu_occupancy WHERE state <> 'free' ORDER BY pci_address",
		"0000:45:00.0|used", "0000:65:00.0|granted")
}

func TestARebootFreesWhatItsJobsHeld(t *testing.T) {
	p := newPaper(t)
	now := time.Now()
	before := simulate.NewHost(t.TempDir(), "node", simulate.MI210, now.Add(-time.Hour))
	after := simulate.NewHost(t.TempDir(), "node", simulate.MI210, now.Add(-time.Minute))
	job := simulate.PastJob{
		ID: "1", From: now.Add(-time.Hour), To: now.Add(time.Hour), Granted: simulate.Span(0, 7), Uses: gpus(0),
	}
	before.Replay(simulate.Run{From: job.From, To: now.Add(-2 * time.Minute), Jobs: []simulate.PastJob{job}})
	p.send(before)

	job.ID, job.From, job.Granted = "2", now.Add(-time.Minute), gpus(0)
	after.Replay(simulate.Run{From: job.From, To: now, Jobs: []simulate.PastJob{job}})
	p.send(after)
	p.expect(occupancy, "node|free|NULL|7", "node|used|NULL|1")
}

func TestABlindHostIsUnknownAtOnce(t *testing.T) {
	p := newPaper(t)
	h := p.Host("node", simulate.MI210)
	p.watchLately(h)
	p.expect(occupancy, "node|free|NULL|8")

	h.Remove("sys/class/kfd/kfd/proc")
	h.Write("sys/class/kfd/kfd/proc", "no directory")
	p.Collect(h)
	p.expect(occupancy, "node|unknown|blind|8")
}

func TestAJobHoldsAHostBetweenItsSteps(t *testing.T) {
	p := newPaper(t)
	first, second := p.Host("first", simulate.MI210), p.Host("second", simulate.MI210)
	now := time.Now()
	replay := func(h *simulate.Host, jobEnds, until time.Duration) {
		job := simulate.PastJob{
			ID: "1", From: now.Add(-time.Hour), To: now.Add(jobEnds), Granted: gpus(0, 1), Uses: gpus(0, 1),
		}
		h.Replay(simulate.Run{From: job.From.Add(until), To: now.Add(until), Jobs: []simulate.PastJob{job}})
		p.send(h)
	}
	replay(first, time.Hour, -time.Second)
	replay(second, -10*time.Minute, 0)
	p.expect(occupancy, "first|free|NULL|6", "first|used|NULL|2", "second|free|NULL|6", "second|granted|NULL|2")

	replay(first, 0, 0)
	p.expect(occupancy, "first|free|NULL|8", "second|free|NULL|8")
}
