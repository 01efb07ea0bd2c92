package releasetest

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// hangLimit ends a test that hangs. It is no measure of speed.
const hangLimit = 8 * time.Minute

// A program runs one build's commands with a data directory of its own, and none of this machine's settings.
type program struct {
	*testing.T
	build
	data string
	env  []string
}

func newProgram(t *testing.T, b build) program {
	data, err := os.MkdirTemp("", "gpuledger-") // t.TempDir is too long for a socket's path
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(data)) })

	env := []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + data,
		"GPULEDGER_DATA=" + data,
		"GPULEDGER_CONFIG=" + os.DevNull,
		"GPULEDGER_ROOT=" + t.TempDir(),
		"GPULEDGER_PROBE_SOCKET=" + data + "/probe.sock",
	}
	return program{T: t, build: b, data: data, env: env}
}

// switchedTo returns another build's program, with the same data and settings.
func (p program) switchedTo(b build) program {
	p.build = b
	return p
}

func (p program) with(env ...string) program {
	p.env = slices.Concat(p.env, env)
	return p
}

// connectedTo returns a program that uses a test's broker, and its database as a reader.
func (p program) connectedTo(s *stacktest.Stack) program {
	return p.with("GPULEDGER_NATS_URL="+s.NATSURL, "GPULEDGER_DATABASE_URL="+s.URL(local.Reader))
}

func (p program) command(args ...string) *exec.Cmd {
	cmd := exec.Command(p.binary, args...)
	cmd.Dir = p.data
	cmd.Env = p.env
	return cmd
}

func (p program) run(args ...string) string {
	p.Helper()
	return outputOf(p.T, p.command(args...))
}

// wait returns when all that was published can be queried.
func (p program) wait() {
	p.Helper()
	p.run("status", "--wait", "--timeout", hangLimit.String())
}

// A daemon runs until it is stopped or its test ends.
type daemon struct {
	*testing.T
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

func (p program) start(args ...string) daemon {
	p.Helper()
	log, err := os.CreateTemp(p.TempDir(), "*.log")
	must(p.T, err)
	defer log.Close()

	d := daemon{T: p.T, cmd: p.command(args...), log: log.Name(), ended: make(chan struct{})}
	d.cmd.Stdout = log
	d.cmd.Stderr = log
	must(p.T, d.cmd.Start())
	go func() {
		_ = d.cmd.Wait() // its log has the reason
		close(d.ended)
	}()

	p.Cleanup(func() {
		d.stop()
		if p.Failed() {
			p.Logf("%s %s wrote:\n%s", p.binary, args[0], d.output())
		}
	})
	return d
}

func (d daemon) output() string {
	text, err := os.ReadFile(d.log)
	must(d.T, err)
	return string(text)
}

func (d daemon) stop() {
	_ = d.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	<-d.ended
}

func (d daemon) await(what string, happened func() bool) {
	d.Helper()
	hung := time.After(hangLimit)
	for !happened() {
		select {
		case <-d.ended:
			d.Fatalf("%s ended before %s", d.cmd.Args[1], what)
		case <-hung:
			d.Fatalf("gave up waiting on %s until %s", d.cmd.Args[1], what)
		case <-time.After(100 * time.Millisecond):
		}
	}
}
