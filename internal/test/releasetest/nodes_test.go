package releasetest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/probetest"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestTheReleasesCollectorReportsToTodaysServer(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		s := stacktest.New(t)
		host := s.Host(hostName, simulate.MI210)
		host.Start(simulate.Process{Job: jobID, User: "ada", Granted: []int{0, 1}, Uses: []int{1}})
		s.Must(host.Err)

		newProgram(t, release).connectedTo(s).run("collect", "--once", "--root", host.Root)
		s.Wait()

		s.Expect("SELECT host, cards, failing_sources FROM hosts", hostName+"|8|{}")
		s.Expect("SELECT job_id, user_name FROM jobs", jobID+"|ada")
		s.Expect("SELECT node_id, used FROM process_visibility WHERE granted ORDER BY node_id",
			fmt.Sprint(host.GPUs[0], "|f"), fmt.Sprint(host.GPUs[1], "|t"))
		s.Expect("SELECT reason FROM quarantine")
	})
}

func TestTheReleasesProbeReportsToTodaysServer(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		job := probetest.Job(t)
		library := filepath.Join(t.TempDir(), "probe.so")
		newProgram(t, release).run("build-probe", library)

		// A site's copy of the probe is preloaded by whichever gpuledger the node has.
		for name, node := range map[string]build{"released node": release, "upgraded node": today(t)} {
			t.Run(name, func(t *testing.T) {
				s := stacktest.New(t)
				host := hostWithRealProcesses(s)
				p := newProgram(t, node).connectedTo(s)
				collector := p.start("collect", "--root", host.Root, "--job-variable", "TEST_JOB")
				collector.await("it reports", func() bool { return len(s.Rows("SELECT host FROM gpus")) > 0 })

				for _, scenario := range []string{"steady", "engines", "masks"} {
					p.with("STANDIN_DEVICES=0000:25:00.3,0000:05:00.0", "TEST_JOB="+scenario).
						run("run", "--all", "--probe-library", library, "--", job, scenario)
				}
				s.Eventually("SELECT count(*) FROM probe_sessions WHERE finished AND calls = timed", "3")
				s.Wait()

				s.Expect("SELECT kernel, calls, timed FROM job_kernels WHERE job_id = 'steady'",
					"steady(float*, int)|100|100")
				s.Expect(`SELECT node_id, grid, count(*) FROM kernel_launches
					WHERE job_id = 'steady' GROUP BY node_id, grid`,
					fmt.Sprint(host.GPUs[11], "|{256,6,2}|100"))
				s.Expect("SELECT sum(executions) FROM job_engines WHERE job_id = 'engines'", "32")
				s.Expect("SELECT mask FROM stream_cu_masks WHERE job_id = 'masks' AND created", "0x1000000ff")
				s.Expect("SELECT reason FROM quarantine")
			})
		}
	})
}

// hostWithRealProcesses has simulated GPUs and this machine's /proc, where a collector finds the probed jobs.
func hostWithRealProcesses(s *stacktest.Stack) *simulate.Host {
	host := s.Host(hostName, simulate.MI300XCPX)
	host.Remove("proc")
	s.Must(host.Err)
	s.Must(os.Symlink("/proc", filepath.Join(host.Root, "proc")))
	return host
}
