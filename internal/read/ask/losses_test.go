package ask_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/ask"
	"github.com/gpuledger/gpuledger/schema"
)

// Two jobs run from Sunday 22:00 to Monday 02:00, at 50%: job 1 uses two of its four cards, and job 2 both of its own.
// Job 3 is outside any scheduler, and job 4 has an unknown grant. The test writes findings and stalls itself,
// so that every code is priced on the same hours.
func TestWhatEachFindingLostOnPaper(t *testing.T) {
	p := newPaper(t)
	h := p.Host("node", simulate.MI210)
	p.replay(h, -2, 2,
		p.job("1", "ann", -2, 2, gpus(0, 1, 2, 3), gpus(0, 1), 50, 1),
		p.job("2", "bob", -2, 2, gpus(4, 5), gpus(4, 5), 50, 1))
	for i, job := range []schema.Job{{Scheduler: "user", JobID: "3"}, {Scheduler: "flux", JobID: "4"}} {
		process := p.process(h, int32(10+i), p.at(float64(i)), job.Scheduler, job.JobID)
		process.OpenedKFD, process.Accessible, process.Used = true, h.GPUs, h.GPUs[6:7]
		p.reportEnded(h, process, float64(i+1))
	}
	p.send(h)

	p.Exec("TRUNCATE cache.job_finding, cache.stall")
	p.Exec(`INSERT INTO cache.job_finding (job_key, code, severity, basis, evidence, fix)
		SELECT job_key, unnest(codes::text[]), 'warning', 'observed', '', ''
		FROM cache.job JOIN (VALUES
			('1', '{GRANTED_IDLE,RANKS_SHARE_GPU,JOB_FAILED,HARDWARE_FAULT,ISA_MISMATCH,NOT_CONFINED,CU_MASKED}'),
			('2', '{STALLED,STRAGGLER,HARDWARE_FAULT,VRAM_FULL}'),
			('3', '{STALLED,RANKS_SHARE_GPU}'),
			('4', '{IDLE_RANKS,JOB_FAILED}')) raised (job_id, codes) USING (job_id)`)
	p.Exec(`INSERT INTO cache.stall (job_key, host_key, node_id, during)
		SELECT job_key, host_key, unnest(used), tstzrange(greatest($1, started_at), $2)
		FROM job_hosts WHERE job_id IN ('2', '3')`, p.at(-1), p.at(0.5))
	p.Exec(`INSERT INTO cache.pace (job_key, host_key, topology_key, node_id, kernels, timed, ratio)
		SELECT job_key, host_key, topology_key, used[ratio], 1, 100, ratio
		FROM job_hosts, generate_series(1, 2) ratio WHERE job_id = '2'`)

	const columns = "code jobs lost loss unknown_jobs worst_job"
	p.answers("finding-cost", columns,
		"JOB_FAILED|2|17.0|failed_run|1|1",
		"HARDWARE_FAULT|2|16.0|failed_run|1|1",
		"ISA_MISMATCH|1|12.0|not_busy|0|1",
		"RANKS_SHARE_GPU|2|8.0|never_touched|1|1",
		"GRANTED_IDLE|1|8.0|never_touched|0|1",
		"STALLED|2|3.5|stalled|0|2",
		"STRAGGLER|1|2.0|waiting|0|2",
		"CU_MASKED|1||unknown|1|1",
		"IDLE_RANKS|1||never_touched|1|4",
		"VRAM_FULL|1||failed_run|1|2",
		"NOT_CONFINED|1|0.0|none|0|1")

	monday := " since=" + p.monday.Format(time.DateOnly)
	p.answers("finding-cost"+monday, "lost", "9.0", "8.0", "6.0", "4.0", "4.0", "1.5", "1.0", "", "", "", "0.0")

	const holders = "user_name idle stalled no_data"
	p.answers("idle-holders", holders, "ann|8.0|0.0|0.0", "bob|0.0|3.0|0.0", "cat||0.5|1.0")
	p.answers("idle-holders"+monday, holders, "ann|4.0|0.0|0.0", "bob|0.0|1.0|0.0", "cat||0.5|1.0")
}

// The host is watched for two hours of Monday, and the job has filled an eighth of one card since Sunday.
func TestSavingsCountOnlyTheHoursOfThePeriod(t *testing.T) {
	p := newPaper(t)
	h := p.Host("node", simulate.MI300X)
	p.replay(h, -20, 2, p.job("1", "ann", -20, 2, gpus(0), gpus(0), 10, 1))
	p.send(h)
	p.answers("partition-savings since="+p.monday.Format(time.DateOnly), "touched_hours cards_freed", "2.0|0.9", "2.0|0.9")
}

func TestARetiredHostIsNeitherSilentNorSlow(t *testing.T) {
	p := newPaper(t)
	h := p.Host("old", simulate.MI210)
	const began = -40 * 24
	job := p.job("1", "ann", began, began+1, gpus(0, 1, 2), gpus(0, 1, 2), 90, 1)
	job.Kernels = []simulate.PastKernel{{Name: "gemm", Share: 0.4, Takes: 10 * time.Microsecond}}
	h.Replay(simulate.Run{From: job.From, To: job.To, Jobs: []simulate.PastJob{job}, Slowdown: map[int]float64{2: 1.5}})
	p.send(h)

	p.expect("SELECT count(*) FROM gpu_pace WHERE ratio > 1.4", "1")
	p.answers("slow-gpus since=90d jobs=1", "host")
	p.answers("collectors", "host")
	p.answers("collectors since=90d", "silences", "0") // it is listed, as its records came 40 days late
	p.answers("can-start", "unknown")
}

func TestAMomentThatStandsForItsDayIsNoted(t *testing.T) {
	p := newPaper(t)
	q, err := ask.Find("hours")
	p.Must(err)
	for typed, want := range map[string]string{
		"since=2025-01-31 18:00": "This question counts whole days in UTC, so since takes in all of 2025-01-31.\n",
		"since=2025-01-31":       "",
	} {
		var notes strings.Builder
		q.Notes = &notes
		p.Must(q.Run(t.Context(), io.Discard, p.Reader, "table", []string{typed}))
		if notes.String() != want {
			t.Errorf("%s notes %q, want %q", typed, notes.String(), want)
		}
	}
}
