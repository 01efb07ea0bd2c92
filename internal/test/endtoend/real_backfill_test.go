package endtoend

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/read/plan/replay"
)

// Slurm takes a moment to start and to end a job, which a replay does not. So the two are compared by their order.
func TestAReplayStartsJobsInRealSlurmsOrder(t *testing.T) {
	if !inSandbox(t, slurmPrograms...) {
		return
	}
	const jobs = 200
	s := startSlurm(t, false)
	s.write("slurm/slurm.conf", strings.NewReplacer(
		"sched_interval=1", "sched_interval=1,bf_interval=1,bf_resolution=1", "MinJobAge=20", "MinJobAge=3600",
	).Replace(s.read(s.path("slurm/slurm.conf"))))
	s.run("scontrol", "reconfigure")
	s.watch()
	s.eventuallyAnswers("SELECT state FROM watchers", "reporting")

	random := rand.New(rand.NewPCG(19, 0))
	shapes := []string{"1 --gres=gpu:1", "1 --gres=gpu:1", "1 --gres=gpu:1", "1 --gres=gpu:2", "1 --gres=gpu:4",
		"2 --gres=gpu:2"}
	for n := range jobs {
		shape, limit := shapes[random.IntN(len(shapes))], []int{1, 5, 20}[random.IntN(3)]
		s.submit("mix", fmt.Sprint("sleep ", 1+random.IntN(3)), fmt.Sprint("--nodes=", shape, " --time=", limit))
		if n%20 == 19 { // Some twenty wait at a time.
			s.eventuallyRuns("sh", "-c", `sleep 0.5; test "$(squeue -h -t PENDING | wc -l)" -le 10`)
		}
	}
	s.eventuallyAnswers("SELECT count(*) FROM jobs WHERE scheduler_state = 'COMPLETED'", fmt.Sprint(jobs))

	asked, happened := s.recordedJobs()
	host := replay.Host{Steps: []replay.Step{{GPUs: 4}}}
	site := replay.Site{Hosts: []replay.Host{host, host}, Queues: [][]replay.Option{{{Pools: []int{0}, Speed: 1}}}}
	replayed, err := replay.Run(t.Context(), site, asked)
	s.must(err)

	// Only jobs that waited at the same time could have started in another order.
	var pairs, alike, overtakings, foreseen int
	for later := range asked {
		for earlier := range later {
			really := cmp.Compare(happened[earlier], happened[later])
			if really == 0 || happened[earlier] < asked[later].Ready {
				continue
			}
			isAlike := cmp.Or(cmp.Compare(replayed[earlier].At, replayed[later].At), -1) == really
			pairs++
			alike += count(isAlike)
			overtakings += count(really > 0)
			foreseen += count(really > 0 && isAlike)
		}
	}
	t.Logf("of %d pairs that waited together, %d start in the same order; of Slurm's %d overtakings, %d are replayed",
		pairs, alike, overtakings, foreseen)
	if pairs < 1000 || 100*alike < 80*pairs || foreseen == 0 {
		t.Error("the replay is too far from Slurm")
	}
	t.Log(s.run("gpuledger", "plan"))
	s.says("gpuledger plan --add MI210=2", "MI210  all    200      200")
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// recordedJobs returns the jobs as the watcher told of them, and when each started.
func (s *slurmSite) recordedJobs() (jobs []replay.Job, starts []int64) {
	rows, err := csv.NewReader(strings.NewReader(s.query(`
		SELECT extract(epoch FROM r.submitted_at)::bigint, extract(epoch FROM r.started_at)::bigint,
			extract(epoch FROM ended_at - r.started_at)::bigint, extract(epoch FROM time_limit)::bigint,
			cardinality(node_list), asked_gpus
		FROM job_requests r JOIN jobs USING (job_key) ORDER BY r.job_id::integer`))).ReadAll()
	s.must(err)

	for _, row := range rows {
		var n [6]int64
		for i, cell := range row {
			n[i], err = strconv.ParseInt(cell, 10, 64)
			s.must(err)
		}
		jobs = append(jobs, replay.Job{Ready: n[0], Length: max(n[2], 1), Limit: n[3], Hosts: int32(n[4]), GPUs: int32(n[5])})
		starts = append(starts, n[1])
	}
	return jobs, starts
}
