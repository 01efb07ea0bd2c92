package queries_test

import (
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// A past is a simulated host whose times are told in minutes before its epoch.
type past struct{ *simulate.Host }

func (p past) ago(minutes float64) time.Time {
	return p.Epoch.Add(-time.Duration(minutes * float64(time.Minute)))
}

// job is granted one GPU, and uses it.
func (p past) job(id string, gpu int, from, to float64) simulate.PastJob {
	return simulate.PastJob{
		ID: id, User: "user1", From: p.ago(from), To: p.ago(to), Granted: []int{gpu}, Uses: []int{gpu},
	}
}

func (p past) run(from, to float64, jobs ...simulate.PastJob) {
	p.Replay(simulate.Run{From: p.ago(from), To: p.ago(to), Jobs: jobs})
}

// fail reports an earlier run that could not list processes from since until its last heartbeat, a minute later.
func (p past) fail(code string, since float64) {
	sinceNS := int64(p.Uptime(p.ago(since)))
	failure := schema.Failure{Source: "processes", SinceNS: sinceNS, Code: &code}
	simulate.Report(p.Host, schema.Facts, p.ago(since), failure)
	simulate.Report(p.Host, schema.Facts, p.ago(since-1), schema.Heartbeat{SinceNS: sinceNS})
}

func TestGaps(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := past{s.Host("a", simulate.MI210)}
	jobs := []simulate.PastJob{
		h.job("1", 0, 290, 280), // watched throughout
		h.job("2", 1, 290, 210), // spans a restart of 15 s
		h.job("3", 2, 251, 249), // as does this short one
		h.job("4", 3, 205, 170), // spans ten minutes with no collector
		h.job("5", 4, 165, 0),   // outlives its collector
	}
	h.run(300, 250, jobs...)
	h.run(249.75, 200, jobs...)
	h.run(195, 195) // a single reading
	h.Replay(simulate.Run{From: h.ago(190), To: h.ago(160), Jobs: jobs, Dropped: 7})
	live := past{s.Host("b", simulate.MI210)}
	live.run(30, 0, live.job("6", 0, 20, -10))
	s.Publish(append(h.Outbox, live.Outbox...)...)
	s.Wait()

	s.Expect(`SELECT host, lower_inf(during), upper_inf(during),
			round(extract(epoch FROM upper(during) - lower(during)))
		FROM host_gaps ORDER BY host, during`,
		"a|t|f|NULL", "a|f|f|15", "a|f|f|300", "a|f|f|300", "a|f|t|NULL", "b|t|f|NULL")
	s.Expect(`SELECT job_id, kind, round(extract(epoch FROM ended_at - started_at)), matters
		FROM job_gaps ORDER BY job_id, kind`,
		"2|unwatched|15|f",
		"3|unwatched|15|t",
		"4|messages_lost|1200|t", "4|unwatched|600|t",
		"5|messages_lost|300|t", "5|unwatched|NULL|t")
}

func TestAJobThatAskedForTheProbeAndGotNoneSaysSo(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := s.Host("a", simulate.MI210)
	asks := simulate.Env{"LD_PRELOAD": "/other.so:/usr/lib/gpuledger/libgpuledger-probe.so"}
	start := func(job string, env simulate.Env, uses ...int) schema.ProcessID {
		return h.Start(simulate.Process{Job: job, Env: env, Uses: uses, Age: time.Hour})
	}
	probe := func(id schema.ProcessID) {
		simulate.Report(h, schema.Facts, time.Now(), schema.Runtime{ProcessID: id, API: "hip"})
	}

	start("1", asks, 0) // its container lacks the library
	start("2", simulate.Env{"GPULEDGER_PROBE_BUDGET_PPM": "10000", "LD_PRELOAD": "/other.so"}, 0)
	start("3", asks) // its container clears the environment
	start("3", nil, 0)
	probe(start("4", asks, 0))
	start("4", asks, 1)

	// These were probed, never asked, used no GPU, or have only just started.
	probe(start("5", asks, 0))
	start("5", nil, 1)
	start("6", nil, 0)
	start("7", asks)
	h.Start(simulate.Process{Job: "8", Env: asks, Uses: []int{0}})
	s.Collect(h)

	s.Expect("SELECT job_id FROM job_gaps WHERE kind = 'no_probe' ORDER BY 1", "1", "2", "3", "4")
	s.Expect("SELECT count(*) FROM job_verdicts WHERE doubt = 'no_probe'", "0")
}

// A process that never opened the driver used no GPU, unless its collector could not have seen it do so.
func TestTouchedNeedsEvidence(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	shell := func(job string) simulate.Process {
		return simulate.Process{Job: job, Granted: []int{0}, NoDriver: true, Age: time.Hour}
	}
	seeing := past{s.Host("seeing", simulate.MI210)}
	partial := past{s.Host("partial", simulate.MI210)}
	blind := past{s.Host("blind", simulate.MI210)}
	seeing.Start(shell("1"))
	partial.Start(shell("2"))
	partial.fail("partial", 30)
	blind.Start(shell("3"))
	blind.fail("unreadable", 30)
	seeing.Start(simulate.Process{Job: "4", Granted: []int{1, 2}, Uses: []int{1}})
	s.Collect(seeing.Host, partial.Host, blind.Host)

	want := []string{"1|2|NULL|f", "2|2|NULL|f", "3|2|NULL|NULL", "4|3|t|t", "4|4|f|f"}
	for _, view := range []string{"process_visibility", "job_visibility"} {
		s.Expect("SELECT job_id, node_id, used, touched FROM "+view+" WHERE granted ORDER BY job_id, node_id", want...)
	}
	s.Expect("SELECT job_id, kind FROM job_gaps WHERE kind <> 'unwatched' ORDER BY job_id",
		"2|source_failed", "3|blind")
}

func TestAJobsLoadIsThatOfItsOwnCardsAndTime(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := past{s.Host("a", simulate.MI210)}
	busy := func(percent int16) func(time.Time) int16 {
		return func(time.Time) int16 { return percent }
	}
	first, next, beside := h.job("1", 0, 100, 70), h.job("2", 0, 60, 30), h.job("3", 2, 100, 30)
	first.Granted = []int{0, 1}
	first.Busy, next.Busy, beside.Busy = busy(40), busy(90), busy(70)
	first.VRAM = 1 << 30
	secondRank := first
	secondRank.Rank = 1
	secondRank.Busy = busy(0)
	h.run(120, 20, secondRank, first, next, beside)
	s.Publish(h.Outbox...)
	s.Wait()

	s.Expect("SELECT job_id, pci_address, granted, used FROM job_cards ORDER BY job_id, pci_address",
		"1|0000:05:00.0|t|t", "1|0000:25:00.0|t|f", "2|0000:05:00.0|t|t", "3|0000:45:00.0|t|t")
	s.Expect(`SELECT job_id, pci_address, max(busy_percent) FROM job_load
		GROUP BY job_id, pci_address ORDER BY job_id, pci_address`,
		"1|0000:05:00.0|40", "1|0000:25:00.0|0", "2|0000:05:00.0|90", "3|0000:45:00.0|70")
	s.Expect(`SELECT count(*) FROM job_load JOIN jobs USING (job_key)
		WHERE sampled_at NOT BETWEEN started_at AND ended_at`, "0")
	s.Expect("SELECT DISTINCT node_id, vram_bytes >> 30 FROM job_memory WHERE job_id = '1'", "2|2")
}

func TestWhichCardsCount(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	const day = 24 * 60
	silent, retired := past{s.Host("silent", simulate.MI210)}, past{s.Host("retired", simulate.MI210)}
	silent.run(2*day, 2*day-10)
	retired.run(40*day, 40*day-10)
	s.Publish(append(silent.Outbox, retired.Outbox...)...)

	s.Collect(s.Host("reporting", simulate.MI210))

	s.Expect("SELECT host, count(*) FROM fleet_gpus GROUP BY host ORDER BY host", "reporting|8", "silent|8")
	s.Expect("SELECT count(*) FROM gpus WHERE host = 'retired'", "8")
}

// By their codes or by their severities as text, these would come in another order.
func TestPriorityPutsTheGravestFirstAndACauseBeforeItsResult(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := s.Host("a", simulate.MI210)
	h.Start(simulate.Process{Job: "1"})
	s.Collect(h)
	s.Exec("DELETE FROM cache.job_finding")
	s.Exec(`INSERT INTO cache.job_finding (job_key, code, severity, basis, evidence, fix)
		SELECT job_key, code, severity, 'observed', 'evidence', 'fix'
		FROM cache.job, (VALUES ('GFX_OVERRIDE', 'advice'), ('GRANTED_IDLE', 'warning'),
			('RANKS_SHARE_GPU', 'warning'), ('NO_GPU_VISIBLE', 'error')) finding (code, severity)`)

	s.Expect("SELECT code FROM job_findings ORDER BY priority",
		"NO_GPU_VISIBLE", "RANKS_SHARE_GPU", "GRANTED_IDLE", "GFX_OVERRIDE")
}
