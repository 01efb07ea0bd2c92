package scale_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"github.com/prometheus/procfs"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/read/status"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// A stack is the built program's `up`: broker and ingester in one process, and a Postgres that syncs its commits.
type stack struct {
	*testing.B
	address local.Address
	pid     int
	nats    *nats.Conn
	db      *pgx.Conn
}

func (s *stack) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func up(b *testing.B, flags ...string) *stack {
	s, dir := &stack{B: b}, b.TempDir()
	cmd := exec.Command(stacktest.Binary(b), append([]string{"up", "--data", dir, "--root", b.TempDir()}, flags...)...)
	cmd.Stderr = os.Stderr
	s.must(cmd.Start())
	b.Cleanup(func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() })
	s.must(exec.Command(stacktest.Binary(b), "status", "--wait", "--data", dir).Run())
	var err error
	s.pid = cmd.Process.Pid
	s.address, err = local.Find(dir)
	s.must(err)
	s.nats, err = bus.Connect(bus.Access{URL: s.address.NATSURL()})
	s.must(err)
	b.Cleanup(s.nats.Close)
	s.db = s.connect()
	return s
}

func (s *stack) connect() *pgx.Conn {
	db, err := pgx.Connect(s.Context(), s.address.DatabaseURL(local.Superuser))
	s.must(err)
	s.Cleanup(func() { _ = db.Close(context.Background()) })
	return db
}

// publish waits while the stream is full, as a spool does.
func (s *stack) publish(m message) error {
	for limit := time.Now().Add(time.Minute); ; {
		err := bus.Publish(s.Context(), s.nats, m.Subject, m.Payload)
		if err == nil || time.Now().After(limit) || !outage.Sleep(s.Context(), 50*time.Millisecond) {
			return err
		}
	}
}

// land publishes as fast as it can, and returns when every view, finding and rollup reflects it all.
func (s *stack) land(messages []message) {
	for _, m := range messages {
		s.must(s.publish(m))
	}
	s.must(status.Wait(s.Context(), s.nats, s.db))
	if refused := s.number("SELECT (SELECT count(*) FROM quarantine) + (SELECT count(*) FROM refresh_failures)"); refused > 0 {
		s.Fatalf("%v messages or items were refused", refused)
	}
}

func (s *stack) number(query string) (n float64) {
	s.must(s.db.QueryRow(s.Context(), fmt.Sprintf("SELECT (%s)::float8", query)).Scan(&n))
	return n
}

// cost returns the CPU time so far and the memory now of the stack's processes, and the peak memory of broker and ingester.
func (s *stack) cost() (cpuSeconds, postgresMB, peakMB float64) {
	const ticksPerSecond = 100
	all, err := procfs.AllProcs()
	s.must(err)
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
