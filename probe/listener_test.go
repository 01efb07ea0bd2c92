package probe_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/bus/probewire"
	"github.com/gpuledger/gpuledger/internal/test/probetest"
	"github.com/gpuledger/gpuledger/probe"
	"github.com/gpuledger/gpuledger/schema"
)

// The stand-in's two devices are nodes 4 and 7.
var twoGPUs = []schema.Agent{
	{Type: "GPU", NodeID: 7, LocationID: new(uint32(0x0b00))},
	{Type: "GPU", NodeID: 4, LocationID: new(uint32(0x0a00))},
}

// A listener stands in for the collector, and keeps what the real parser makes of each connection.
type listener struct {
	t      testing.TB
	config probe.Config
	agents []schema.Agent
	socket net.Listener
	serves sync.WaitGroup

	mu sync.Mutex
	probewire.Records
	conns []net.Conn
}

func newListener(t testing.TB, all bool) *listener {
	dir, err := os.MkdirTemp("", "probe") // short, for the socket's sake
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	config := probe.Config{
		Library: probetest.Library(t),
		Socket:  filepath.Join(dir, "s"),
		All:     all,
		Budget:  probe.DefaultBudget,
		Keep:    probe.DefaultKeep,
	}
	return &listener{t: t, config: config, agents: twoGPUs}
}

func (l *listener) bind() {
	socket, err := net.Listen("unix", l.config.Socket)
	if err != nil {
		l.t.Fatal(err)
	}
	l.socket = socket
	l.t.Cleanup(l.stop)
}

func (l *listener) start() *listener {
	l.bind()
	socket := l.socket
	l.serves.Go(func() {
		for {
			conn, err := socket.Accept()
			if err != nil {
				return
			}
			l.mu.Lock()
			l.conns = append(l.conns, conn)
			l.mu.Unlock()
			l.serves.Go(func() { l.serve(conn) })
		}
	})
	return l
}

func (l *listener) stop() {
	l.socket.Close()
	l.mu.Lock()
	for _, conn := range l.conns {
		conn.Close()
	}
	l.mu.Unlock()
	l.serves.Wait()
}

func (l *listener) serve(conn net.Conn) {
	session := probewire.Session{Agents: l.agents}
	reader := bufio.NewReaderSize(conn, 64<<10)
	for {
		frame, err := probewire.ReadFrame(reader)
		if err == nil {
			err = session.Apply(frame)
		}
		if err != nil {
			if !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) && !errors.Is(err, syscall.ECONNRESET) {
				l.t.Error(err)
			}
			return
		}
		if reader.Buffered() == 0 || session.Ending() {
			l.keep(session.TakeAll())
			_, _ = conn.Write(session.Acknowledgement())
		}
	}
}

func (l *listener) keep(r probewire.Records) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.Add(r)
	l.Totals = latest(l.Totals, func(t schema.KernelTotals) any { return [2]int64{t.Session, int64(t.Part)} })
	l.Sessions = latest(l.Sessions, func(s schema.ProbeSession) any { return s.Session })
	l.Engines = latest(l.Engines, func(use schema.EngineUse) any {
		use.Executions = 0
		return use
	})
}

// latest keeps the last record of each key.
func latest[T any](records []T, key func(T) any) (kept []T) {
	for _, record := range records {
		kept = slices.DeleteFunc(kept, func(earlier T) bool { return key(earlier) == key(record) })
		kept = append(kept, record)
	}
	return kept
}

func (l *listener) command(env []string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(l.t.Context(), argv[0], argv[1:]...)
	environ, err := l.config.Environment(append([]string{"PATH=" + os.Getenv("PATH")}, env...))
	if err != nil {
		l.t.Fatal(err)
	}
	cmd.Env = environ
	cmd.Stderr = new(bytes.Buffer)
	return cmd
}

// run returns what a program printed. It must succeed, and the probe must print nothing.
func (l *listener) run(env []string, argv ...string) string {
	l.t.Helper()
	cmd := l.command(env, argv...)
	output, err := cmd.Output()
	if stderr := fmt.Sprint(cmd.Stderr); err != nil || stderr != "" {
		l.t.Fatalf("%v: %v\n%s", argv, err, stderr)
	}
	return string(output)
}

// watch runs one of job.c's scenarios to its end.
func watch(t *testing.T, scenario string, all bool, env ...string) *listener {
	t.Helper()
	l := newListener(t, all).start()
	l.run(env, probetest.Job(t), scenario)
	l.stop()
	return l
}

// paused runs a scenario up to its pause. resume lets it finish, and returns its exit status.
func (l *listener) paused(scenario string) (job *os.Process, resume func() int) {
	return l.pausedCommand(probetest.Job(l.t), scenario)
}

func (l *listener) pausedCommand(argv ...string) (job *os.Process, resume func() int) {
	cmd := l.command(nil, argv...)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		l.t.Fatal(err)
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		l.t.Fatal(cmd.Wait(), cmd.Stderr)
	}
	return cmd.Process, func() int {
		stdin.Close()
		if err := cmd.Wait(); err != nil {
			l.t.Log(err, cmd.Stderr)
		}
		return cmd.ProcessState.ExitCode()
	}
}

// hangLimit ends a test that hangs. It is no measure of speed.
const hangLimit = 90 * time.Second

// awaitSteadyCalls waits until the 100 launches of job.c's steady have been reported.
func (l *listener) awaitSteadyCalls() {
	deadline := time.Now().Add(hangLimit)
	for l.totals()[steady].Calls != 100 {
		if time.Now().After(deadline) {
			l.t.Fatalf("the launches were never reported: %v", l.calls())
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// label is NAME@NODE, and /ENGINE under one.
func label(names map[int64]string, kernel int64, node *int32, engine *int64) string {
	key := names[kernel]
	if node != nil {
		key += fmt.Sprint("@", *node)
	}
	if engine != nil {
		key += fmt.Sprint("/", *engine)
	}
	return key
}

func (l *listener) names() map[int64]string {
	names := map[int64]string{}
	for _, kernel := range l.Kernels {
		names[kernel.Key()] = kernel.Name
	}
	return names
}

func (l *listener) totals() map[string]schema.KernelTotal {
	l.mu.Lock()
	defer l.mu.Unlock()
	totals := map[string]schema.KernelTotal{}
	names := l.names()
	for _, part := range l.Totals {
		for _, total := range part.Totals {
			key := label(names, total.Kernel, total.NodeID, total.EngineID)
			total.Calls += totals[key].Calls
			total.GraphCalls += totals[key].GraphCalls
			totals[key] = total
		}
	}
	return totals
}

func (l *listener) calls() map[string]int64 {
	calls := map[string]int64{}
	for key, total := range l.totals() {
		calls[key] = total.Calls
	}
	return calls
}

type launch struct {
	schema.Shape
	start, duration, queued, submit, correction int64
}

func (l *listener) launches() map[string][]launch {
	launches := map[string][]launch{}
	names := l.names()
	for _, record := range l.Launches {
		for i, index := range record.Shape {
			one := launch{
				Shape:      record.Shapes[index],
				start:      record.OriginNS + record.StartNS[i],
				duration:   record.DurationNS[i],
				queued:     record.QueuedNS[i],
				submit:     -1,
				correction: record.CorrectionNS[i],
			}
			if record.SubmitNS != nil {
				one.submit = record.SubmitNS[i]
			}
			key := label(names, one.Kernel, one.NodeID, one.EngineID)
			launches[key] = append(launches[key], one)
		}
	}
	return launches
}

func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}
