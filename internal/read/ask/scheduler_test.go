package ask_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/schema"
)

// booked is Slurm's record of a job of ann's. Each place is a host, or a host and its indexes such as a=0-3.
func booked(id string, from, to time.Time, gpus int32, places ...string) *schema.Accounting {
	job := &schema.Accounting{
		Job:  schema.Job{Scheduler: "slurm", JobID: id, Account: new("team-ann")},
		User: new("ann"), State: new("COMPLETED"), ExitCode: new("0:0"), AskedGPUs: &gpus, GPUCount: &gpus,
		SubmittedAt: from, EligibleAt: &from, StartedAt: &from, EndedAt: &to, Placement: &schema.Placement{},
	}
	if to.IsZero() {
		job.State, job.ExitCode, job.EndedAt = new("RUNNING"), nil, nil
	}
	for _, place := range places {
		host, indexes, hasIndexes := strings.Cut(place, "=")
		job.Placement.Hosts = append(job.Placement.Hosts, host)
		if hasIndexes {
			job.Placement.GPUIndexes = append(job.Placement.GPUIndexes, indexes)
		}
	}
	return job
}

func offer(node string, gpus int32, flags ...string) *schema.Offer {
	return &schema.Offer{Node: node, GPUs: &gpus, Flags: append([]string{}, flags...)}
}

func (p paper) book(jobs ...*schema.Accounting) {
	p.Helper()
	p.List("slurm", simulate.Scheduler{Jobs: jobs})
}

// inBothOrders gives each test a fresh ledger, and a way to take its steps first to last, or last to first.
func inBothOrders(t *testing.T, test func(p paper, take func(steps ...func()))) {
	for _, isReversed := range []bool{false, true} {
		t.Run(fmt.Sprint("reversed=", isReversed), func(t *testing.T) {
			t.Parallel()
			p := newPaper(t)
			test(p, func(steps ...func()) {
				if isReversed {
					slices.Reverse(steps)
				}
				for _, step := range steps {
					step()
				}
			})
			p.Expect("SELECT error FROM refresh_failures")
		})
	}
}

func TestAJobIsBilledForEachOfItsHosts(t *testing.T) {
	inBothOrders(t, func(p paper, take func(...func())) {
		// It works on a. Host b is watched and idle, and c has no collector.
		a, b := p.Host("a.example.org", simulate.MI300X), p.Host("b", simulate.MI300X)
		p.replay(a, 0, 10, p.job("1", "ann", 2, 4, gpus(0, 1), gpus(0, 1), 100, 1))
		p.replay(b, 0, 10)
		job := booked("1", p.at(2), p.at(4), 6, "a=0-1", "b=4-5", "c=0,7")
		job.GPUType = new("amd_instinct_mi300x")
		take(func() { p.send(a, b) }, func() { p.book(job) })

		p.Expect("SELECT host, granted, grant_source, used, is_seen FROM job_hosts ORDER BY host",
			"a.example.org|{2,3}|scheduler|{2,3}|t", "b|{6,7}|scheduler|{}|f", "c|NULL|NULL|NULL|f")
		p.Expect(`SELECT model, granted_hours, scheduler_hours, touched_hours, unused_hours, no_data_hours
			FROM job_usage`, "MI300X|12|4|4|4|0")
		p.Expect("SELECT user_name, granted_hours, scheduler_hours FROM usage_daily", "ann|12|4")
		p.Expect("SELECT sum(granted_hours) FROM capacity_hourly", "8")
		p.Expect("SELECT code FROM job_findings", "GRANTED_IDLE")
		p.Expect("SELECT host, kind FROM job_gaps WHERE kind = 'no_collector'", "c|no_collector")
		p.Expect("SELECT host FROM hosts ORDER BY host", "a.example.org", "b")
		p.Expect("SELECT topic FROM job_disagreements")
	})
}

func TestHoursComeFromTheSchedulerWhereNoCollectorSawThem(t *testing.T) {
	inBothOrders(t, func(p paper, take func(...func())) {
		a := p.Host("a", simulate.MI250X)
		p.replay(a, 30, 32, p.job("2", "ann", 28, 36, gpus(0, 1), gpus(0), 100, 1))
		unplaced := booked("3", p.at(0), p.at(1), 4)
		unplaced.Placement = nil
		take(func() { p.send(a) }, func() {
			p.book(booked("1", p.at(22), p.at(26), 4, "a"), booked("2", p.at(28), p.at(36), 2, "a=0-1"), unplaced)
		})

		p.Expect("SELECT job_id, model, granted_hours, scheduler_hours, no_data_hours FROM job_usage ORDER BY job_id",
			"1|MI250X|16|16|0", "2|MI250X|16|12|0", "3|unknown|4|4|0")
		p.expect("SELECT day - MONDAY, model, granted_hours, idle_hours FROM usage_daily ORDER BY 1, 2",
			"0|MI250X|8|0", "0|unknown|4|0", "1|MI250X|24|2")
		p.answers("usage per=user", "granted by_scheduler touched", "36.0|32.0|2.0")
		p.Expect("SELECT job_id, verdict, doubt FROM job_verdicts WHERE job_id <> '2' ORDER BY job_id",
			"1|unknown|only_accounting", "3|unknown|only_accounting")
	})
}

func TestTheSchedulerDecidesWhoAndWhatWasGranted(t *testing.T) {
	inBothOrders(t, func(p paper, take func(...func())) {
		a := p.Host("a", simulate.MI300X)
		a.Start(simulate.Process{Job: "1", User: "bob", Account: "team-bob", Granted: gpus(0), Uses: gpus(0)})
		take(func() { p.Collect(a) }, func() { p.book(booked("1", a.Epoch.Add(-time.Minute), time.Time{}, 1, "a=3")) })

		p.Expect("SELECT user_name, account FROM jobs", "ann|team-ann")
		p.Expect("SELECT granted, used FROM job_hosts", "{5}|{2}")
		p.Expect("SELECT code FROM job_findings WHERE severity = 'error'", "OUTSIDE_ALLOCATION")
		p.Expect("SELECT topic, host, scheduler_says, nodes_say FROM job_disagreements ORDER BY topic",
			"account|NULL|team-ann|team-bob", "grant|a|GPU node 5|GPU node 2, by SLURM_JOB_GPUS", "user|NULL|ann|bob")
	})
}

// Slurm made the cgroup too, so a difference means that the GPUs are not numbered as gres.conf says.
func TestACgroupOutweighsTheSchedulersIndexes(t *testing.T) {
	p := newPaper(t)
	a := p.Host("a", simulate.MI300X)
	p.replay(a, 0, 10, p.job("1", "ann", 2, 4, gpus(0), gpus(0), 100, 1))
	p.send(a)
	p.book(booked("1", p.at(2), p.at(4), 1, "a=3"))
	p.Expect("SELECT granted, topic FROM job_hosts JOIN job_disagreements USING (job_key)", "{2}|grant")
	p.Expect("SELECT code FROM job_findings")
}

func TestARecordThatCountsNoGPUsChangesNothing(t *testing.T) {
	p := newPaper(t)
	a := p.Host("a", simulate.MI300X)
	p.replay(a, 0, 10, p.job("1", "ann", 2, 4, gpus(0, 1), gpus(0, 1), 100, 1))
	p.send(a)
	const all = `SELECT gpu_count, hosts, granted, grant_source, granted_hours, verdict
		FROM jobs JOIN job_hosts USING (job_key) JOIN job_usage USING (job_key) JOIN job_verdicts USING (job_key)`
	before := p.Rows(all)
	p.book(booked("1", p.at(2), p.at(4), 0, "a", "b"))
	p.Expect(all, before...)
	p.Expect("SELECT topic FROM job_disagreements")
}

func TestAWatcherThatStartsAgainForgetsNoGrant(t *testing.T) {
	inBothOrders(t, func(p paper, take func(...func())) {
		ended, resized := booked("1", p.at(2), p.at(4), 2, "a"), booked("2", p.at(2), p.at(4), 1, "b")
		ended.GPUCount = nil
		take(func() {
			p.book(booked("1", p.at(2), time.Time{}, 2, "a=0-1"), booked("2", p.at(2), time.Time{}, 2, "a=2", "b=2"))
		}, func() { p.book(ended, resized) })

		p.Expect("SELECT job_id, state, gpu_count, gpu_indexes FROM jobs JOIN job_requests USING (job_id) ORDER BY 1",
			"1|ended|2|{0-1}", "2|ended|1|NULL")
	})
}

func TestWhatCouldStart(t *testing.T) {
	p := newPaper(t)
	var hosts []*simulate.Host
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		hosts = append(hosts, p.Host(name, simulate.MI300X))
	}
	hosts[4].Write("etc/slurm/gres.conf", "Name=gpu File=/dev/dri/renderD[128-133]\n")
	p.watchLately(hosts...)
	const mismatches = "SELECT host, evidence FROM host_findings WHERE code = 'SCHEDULER_MISMATCH' ORDER BY host"
	p.Expect(mismatches, "e|gres.conf lists 6 of its 8 GPUs. It leaves out GPU nodes 8-9.")

	drained := offer("d", 8, "DRAIN")
	drained.Reason = new("fan")
	p.List("slurm", simulate.Scheduler{
		Jobs: []*schema.Accounting{booked("1", hosts[0].Epoch.Add(-time.Minute), time.Time{}, 4, "c=0-3")},
		Nodes: []*schema.Offer{
			offer("a", 8), offer("b", 8, "POWERED_DOWN"), offer("c", 8), drained, offer("e", 6), offer("f", 7),
		},
	})
	p.Expect("SELECT host, state, count(*) FROM gpu_occupancy WHERE state <> 'free' GROUP BY 1, 2 ORDER BY 1, 2",
		"c|granted|4", "d|drained|8", "e|not_offered|2", "f|unknown|8")
	p.Expect(strings.Replace(mismatches, "ORDER", "AND host <> 'e' ORDER", 1), "f|Slurm offers 7 GPUs, and it has 8.")
	p.answers("not-offered", "host not_offered why reason",
		"d|8|drained|fan", "e|2|gres.conf has fewer|", "f|1|slurm has fewer|")

	const columns = "could_start hosts best_host"
	p.answers("can-start gpus=16", columns+" free drained unknown", "yes|2|a,b|26|10|8")
	p.answers("can-start gpus=24", columns, "unknown|3|")
	p.answers("can-start gpus=32", columns, "no|4|")
	p.answers("can-start gpus=16 nodes=4", columns, "yes|4|c,e,a,b")
}

func TestWaitsAndFailures(t *testing.T) {
	p := newPaper(t)
	p.Collect(p.Host("a", simulate.MI300X), p.Host("b", simulate.MI300X))
	ran := func(id string, waitedHours float64, state, host string) *schema.Accounting {
		job := booked(id, p.at(10), p.at(11), 8, host)
		job.SubmittedAt, job.EligibleAt, job.State = p.at(0), new(p.at(10-waitedHours)), &state
		return job
	}
	waits := func(id, reason string, tasks int32) *schema.Accounting {
		since := time.Now().Add(-time.Hour)
		return &schema.Accounting{
			Job: schema.Job{Scheduler: "slurm", JobID: id}, State: new("PENDING"), Reason: &reason,
			SubmittedAt: since, EligibleAt: &since, AskedGPUs: new(int32(2)), Tasks: &tasks,
		}
	}
	p.List("slurm", simulate.Scheduler{
		Nodes: []*schema.Offer{offer("a", 8), offer("b", 8)},
		Jobs: []*schema.Accounting{
			ran("1", 1, "COMPLETED", "a"), ran("2", 2, "FAILED", "a"), ran("3", 3, "NODE_FAIL", "b"),
			waits("4", "Resources", 5), waits("5", "JobHeldUser", 1),
		},
	})

	p.answers("queue", "model gpus started wait_p50 waiting waiting_gpus unmet_hours",
		"MI300X|2-4|0||5|10|10.0", "MI300X|5-8|3|120.0|0|0|48.0")
	p.answers("demand", "model waiting_gpus", "MI300X|10")
	p.answers("failures", "host jobs failed percent not_their_fault", "b|1|1|100.0|1", "a|2|1|50.0|0")
	p.answers("failures per=cause", "cause why jobs failed", "site|NODE_FAIL|3|1", "job|FAILED|3|1")
	p.Expect("SELECT state, doubt FROM jobs JOIN job_verdicts USING (job_key, job_id) WHERE job_id = '4'",
		"pending|not_started")
}

func TestAWaitCountsUpToThePeriodsEnd(t *testing.T) {
	p := newPaper(t)
	late := booked("1", p.at(26), p.at(27), 2, "a")
	late.SubmittedAt, late.EligibleAt = p.at(21), new(p.at(21))
	p.book(late, booked("2", p.at(30), p.at(31), 2, "a"))

	const columns = "started waiting unmet_hours"
	p.answers("queue until="+p.monday.Format(time.DateOnly), columns, "0|1|6.0")
	p.answers("queue since="+p.at(24).Format(time.DateOnly), columns, "2|0|4.0")
}
