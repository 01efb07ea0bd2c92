package scale_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/read/status"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// A stack is the built program's `up`: broker and ingester in one process, and a Postgres that syncs its commits.
type stack struct {
	*stacktest.Stack
	pid  int
	stop func()
}

func up(b *testing.B, dir string, flags ...string) *stack {
	args := append([]string{"up", "--data", dir, "--root", b.TempDir()}, flags...)
	cmd := exec.Command(stacktest.Binary(b), args...)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	stop := sync.OnceFunc(func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() })
	b.Cleanup(stop)

	wait := exec.Command(stacktest.Binary(b), "status", "--wait", "--timeout", "10m", "--data", dir)
	if output, err := wait.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	return &stack{Stack: stacktest.Attach(b, dir), pid: cmd.Process.Pid, stop: stop}
}

// publish waits while the stream is full, as a spool does.
func (s *stack) publish(m message) error {
	for limit := time.Now().Add(time.Minute); ; {
		err := bus.Publish(s.Context(), s.NATS, m.Subject, m.Payload)
		if err == nil || time.Now().After(limit) || !outage.Sleep(s.Context(), 50*time.Millisecond) {
			return err
		}
	}
}

// land publishes as fast as it can, and returns when every view, finding and rollup reflects it all.
func (s *stack) land(messages []message) {
	for _, m := range messages {
		s.Must(s.publish(m))
	}
	s.Must(status.Wait(s.Context(), s.NATS, s.Admin))
	const refusedSQL = "(SELECT count(*) FROM quarantine) + (SELECT count(*) FROM refresh_failures)"
	if refused := s.number(refusedSQL); refused > 0 {
		s.Fatalf("%v messages or items were refused", refused)
	}
}

func (s *stack) number(query string) (n float64) {
	s.Must(s.Admin.QueryRow(s.Context(), fmt.Sprintf("SELECT (%s)::float8", query)).Scan(&n))
	return n
}

// stageSeconds returns the CPU time so far of the connections of one stage of the refresh.
func (s *stack) stageSeconds(stage string) (seconds float64) {
	const query = "SELECT pid FROM pg_stat_activity WHERE application_name = 'gpuledger ' || $1"
	rows, _ := s.Admin.Query(s.Context(), query, stage) // CollectRows has the error
	pids, err := pgx.CollectRows(rows, pgx.RowTo[int])
	s.Must(err)
	for _, pid := range pids {
		process, err := procfs.NewProc(pid)
		s.Must(err)
		stat, err := process.Stat()
		s.Must(err)
		seconds += stat.CPUTime()
	}
	return seconds
}

// cost returns the CPU time so far of the stack's processes, the memory of Postgres now,
// and the peak memory of broker and ingester.
func (s *stack) cost() (cpuSeconds, postgresMB, peakMB float64) {
	const ticksPerSecond = 100
	all, err := procfs.AllProcs()
	s.Must(err)
	family := []int{s.pid}
	for i := 0; i < len(family); i++ {
		for _, p := range all {
			stat, err := p.Stat()
			switch {
			case err != nil:
			case stat.PPID == family[i] && !slices.Contains(family, p.PID):
				family = append(family, p.PID)
			case p.PID == family[i]:
				cpuSeconds += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
				if state, err := p.NewStatus(); err == nil && i == 0 {
					peakMB = float64(state.VmHWM) / 1e6
				} else if memory, err := p.ProcSMapsRollup(); err == nil {
					postgresMB += float64(memory.Pss) / 1e6
				}
			}
		}
	}
	return cpuSeconds, postgresMB, peakMB
}
