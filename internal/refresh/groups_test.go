package refresh_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

var seeds = flag.Uint64("seeds", 2, "how many seeded histories to try")

// answers are the queries whose rows depend on how processes are gathered into jobs.
var answers = []string{
	"SELECT * FROM jobs ORDER BY job_key",
	"SELECT * FROM job_hosts ORDER BY job_key",
	"SELECT job_key, code, severity, basis, evidence, fix FROM job_findings ORDER BY job_key, code",
	"SELECT pid, job_key, started_at, ended_at FROM processes ORDER BY pid",
	"SELECT * FROM job_usage ORDER BY job_key",
	"SELECT * FROM capacity_hourly WHERE hour < now() - interval '2 hours' ORDER BY hour",
}

// randomProcesses returns processes of a few kinds, so that many are alike, with gaps near the hour that parts a
// user's jobs. Their mistakes are those whose findings count processes, or compare their steps and times.
func randomProcesses(random *rand.Rand, h *simulate.Host, topology string) []schema.Process {
	lists := []simulate.Env{
		{}, {}, {"HIP_VISIBLE_DEVICES": "9"}, {"HIP_VISIBLE_DEVICES": "0, 1"},
		{"HIP_VISIBLE_DEVICES": "0", "CUDA_VISIBLE_DEVICES": "1"},
	}
	var processes []schema.Process
	for pid := 1; len(processes) < 240; {
		began := h.Epoch.Add(-time.Duration(60+random.IntN(1800)) * time.Minute)
		job := schema.Job{Scheduler: "user", JobID: "ann@gpu1"}
		env := maps.Clone(lists[random.IntN(len(lists))])
		if random.IntN(2) == 0 {
			job = schema.Job{Scheduler: "slurm", JobID: fmt.Sprint(random.IntN(5))}
			env["SLURM_JOB_GPUS"] = "0-2"
		}

		for range 1 + random.IntN(10) {
			from := began.Add(time.Duration(random.IntN(1200)) * time.Second)
			p := endedProcess(h, topology, pid, from, from.Add(time.Duration(1+random.IntN(600))*time.Second))
			p.Job, p.Env, p.Step = job, maps.Clone(env), new(fmt.Sprint(random.IntN(4)))
			if job.Scheduler == "slurm" && job.JobID != "0" {
				p.Env["SLURM_PROCID"] = fmt.Sprint(random.IntN(2))
			}
			if env["HIP_VISIBLE_DEVICES"] == "9" {
				p.Used = []int32{}
			}
			processes = append(processes, p)
			pid++
		}
	}
	return processes[:240]
}

// The reference derives everything at once, from processes that all differ. The other gets like processes, a few at a
// time and in any order. Some first seem to be running, to have ended sooner or to belong to another job.
func TestGroupsAndWindowsChangeNoAnswer(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, epoch := rand.New(rand.NewPCG(seed, 1)), time.Now().Truncate(time.Second)
			reference, s := stacktest.Idle(t), stacktest.New(t)

			h, topology := watchedHost(reference, epoch, 32*time.Hour)
			processes := randomProcesses(random, h, topology)
			unlike := slices.Clone(processes)
			for i := range unlike {
				unlike[i].UID = new(uint32(i))
				unlike[i].User = new("ann")
				processes[i].User = new("ann")
			}
			simulate.Report(h, schema.Facts, epoch, unlike...)
			land(reference, h.Outbox...)
			newHandWorker(reference).finish()

			h, _ = watchedHost(s, epoch, 32*time.Hour)
			send := func(part []schema.Process) {
				simulate.Report(h, schema.Facts, epoch, part...)
				s.Must(h.Publish(t.Context(), s.NATS))
				s.Wait()
			}
			random.Shuffle(len(processes), func(i, j int) { processes[i], processes[j] = processes[j], processes[i] })
			for part := range slices.Chunk(processes, 30) {
				early := slices.Clone(part[:10])
				early[0].EndedNS = nil
				early[1].EndedNS = new(early[1].StartTicks * 1e7)
				early[2].Job = schema.Job{Scheduler: "user", JobID: "ann@gpu1"}
				early[3].Used = []int32{}
				send(early)
				send(part)
			}

			for _, query := range answers {
				s.Expect(query, reference.Rows(query)...)
			}
			s.Expect("SELECT count(DISTINCT code) >= 5 FROM job_findings", "t")
			s.Expect("SELECT script, error FROM refresh_failures")

			var grouped bool
			s.Must(s.Admin.QueryRow(t.Context(), "SELECT max(stands_for) > 3 FROM cache.process").Scan(&grouped))
			if !grouped {
				t.Error("no processes were grouped")
			}
		})
	}
}
