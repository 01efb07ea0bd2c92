package refresh_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// Cost is counted in stored rows read, which unlike time does not depend on the machine.
func TestOneMoreProcessCostsTheSameAfterThousands(t *testing.T) {
	const past = 6000
	cases := map[string]struct {
		job  schema.Job
		ago  func(n int) time.Duration
		jobs string
	}{
		"a user's jobs": {
			job:  schema.Job{Scheduler: "user", JobID: "ann@gpu1"},
			ago:  func(n int) time.Duration { return time.Duration(1+n/10) * 90 * time.Minute },
			jobs: "601",
		},
		"the steps of one job": {
			job:  schema.Job{Scheduler: "slurm", JobID: "7"},
			ago:  func(n int) time.Duration { return 2*time.Hour + time.Duration(n)*time.Minute },
			jobs: "1",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s, epoch := stacktest.Idle(t), time.Now()
			h, topology := watchedHost(s, epoch, 3*time.Hour)
			worker := newHandWorker(s)

			add := func(pid int, ago ...time.Duration) (rowsRead int64) {
				var processes []schema.Process
				for i, age := range ago {
					p := endedProcess(h, topology, pid+i, epoch.Add(-age), epoch.Add(time.Second-age))
					p.Job, p.Step = c.job, new(fmt.Sprint(pid+i))
					p.Env = simulate.Env{"SLURM_STEP_ID": *p.Step, "SLURM_PROCID": "0", "SLURM_JOB_GPUS": "0,1"}
					processes = append(processes, p)
				}
				simulate.Report(h, schema.Facts, epoch, processes...)
				s.Must(h.Err)
				land(s, h.Outbox...)
				h.Outbox = nil
				return worker.finish()
			}

			add(1, 30*time.Second)
			first := add(2, 20*time.Second)

			var ages []time.Duration
			for n := range past {
				ages = append(ages, c.ago(n))
			}
			add(1000, ages...)
			s.Exec("VACUUM ANALYZE")
			later := add(3, 10*time.Second)

			s.Expect("SELECT count(*), sum(process_count) FROM jobs", fmt.Sprint(c.jobs, "|", past+3))
			t.Logf("rows read: %d at first, %d after %d processes", first, later, past)
			if later > first+past/10 {
				t.Error("one more process reads its id's history")
			}
		})
	}
}

func TestTheRefreshLeavesTheCatalogAlone(t *testing.T) {
	// A row that is added or replaced has another xmin.
	const catalog = `SELECT count(*), sum(xmin::text::bigint) FROM (
		SELECT xmin FROM pg_class UNION ALL SELECT xmin FROM pg_attribute UNION ALL SELECT xmin FROM pg_type) rows`

	s := stacktest.New(t)
	messages := stacktest.Story(t, time.Now())
	s.Publish(messages[0])
	s.Wait()
	before := s.Rows(catalog)

	for part := range slices.Chunk(messages, len(messages)/3) {
		s.Publish(part...)
		s.Wait()
	}
	s.Expect("SELECT count(*) FROM jobs", "5")
	s.Expect(catalog, before...)
}
