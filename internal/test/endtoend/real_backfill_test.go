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

// Slurm takes a moment to end a job and to start the next, which a replay does not.
// So every job ends on a tick of so many seconds, and all that start within a tick count as starting together.
const tick = 3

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
	s.run("scontrol", "update", "PartitionName=main", "State=DOWN")

	random := rand.New(rand.NewPCG(19, 0))
	shapes := []string{"1 --gres=gpu:1", "1 --gres=gpu:1", "1 --gres=gpu:1", "1 --gres=gpu:1", "1 --gres=gpu:2",
		"1 --gres=gpu:4", "2 --gres=gpu:2"}
	for range jobs {
		shape, limit := shapes[random.IntN(len(shapes))], []int{1, 5, 20}[random.IntN(3)]
		const script = `now=$(date +%%s%%3N); sleep $(( (now / %[1]d + %[2]d) * %[1]d - now ))e-3`
		s.submit("mix", fmt.Sprintf(script, 1000*tick, 1+random.IntN(3)/2),
			fmt.Sprint("--nodes=", shape, " --time=", limit))
	}
	s.watch()
	s.run("scontrol", "update", "PartitionName=main", "State=UP")
	for left := jobs - 20; left >= 0; left -= 20 { // in steps, since each wait has a time limit
		s.eventuallyRuns("sh", "-c", fmt.Sprintf(`sleep 1; test "$(squeue -h | wc -l)" -le %d`, left))
	}
	s.eventuallyAnswers("SELECT count(*) FROM jobs WHERE scheduler_state = 'COMPLETED'", fmt.Sprint(jobs))

	asked, happened := s.recordedJobs()
	host := replay.Host{Steps: []replay.Step{{GPUs: 4}}}
	site := replay.Site{Hosts: []replay.Host{host, host}, Queues: [][]replay.Option{{{Pools: []int{0}, Speed: 1}}}}
	replayed, err := replay.Run(t.Context(), site, asked)
	s.must(err)

	var pairs, alike, overtakings, foreseen int
	for later := range asked {
		for earlier := range later {
			really := cmp.Compare(happened[earlier], happened[later])
			if really == 0 {
				continue
			}
			isAlike := cmp.Or(cmp.Compare(replayed[earlier].At, replayed[later].At), -1) == really
			pairs++
			alike += count(isAlike)
			overtakings += count(really > 0)
			foreseen += count(really > 0 && isAlike)
		}
	}
	t.Logf("of %d pairs, %d start in the same order; of the %d in which Slurm let the later job go first, %d do",
		pairs, alike, overtakings, foreseen)
	if 100*alike < 95*pairs || 3*foreseen < overtakings || overtakings == 0 {
		t.Error("the replay is too far from Slurm")
	}
	s.says("gpuledger plan --add MI210=2", "add 2 hosts of MI210", "MI210 all 200 200")
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// recordedJobs returns the jobs as the watcher told of them, and the tick in which each started.
func (s *slurmSite) recordedJobs() (jobs []replay.Job, starts []int64) {
	rows, err := csv.NewReader(strings.NewReader(s.query(`
		SELECT extract(epoch FROM r.started_at)::bigint, extract(epoch FROM ended_at)::bigint,
			extract(epoch FROM time_limit)::bigint, cardinality(node_list), asked_gpus
		FROM job_requests r JOIN jobs USING (job_key) ORDER BY r.job_id::integer`))).ReadAll()
	s.must(err)

	for _, row := range rows {
		var n [5]int64
		for i, cell := range row {
			n[i], err = strconv.ParseInt(cell, 10, 64)
			s.must(err)
		}
		start, end := n[0]/tick, n[1]/tick
		jobs = append(jobs, replay.Job{
			Length: tick * max(end-start, 1), Limit: n[2], Hosts: int32(n[3]), GPUs: int32(n[4]),
		})
		starts = append(starts, start)
	}
	return jobs, starts
}
