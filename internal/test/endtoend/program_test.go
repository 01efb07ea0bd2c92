// Package endtoend tests gpuledger as an operator meets it: the built program, its packages,
// the files in deploy/ and the manual.
package endtoend

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// hangLimit ends a test that hangs. It is no measure of speed.
const hangLimit = 5 * time.Minute

// A shell runs programs in a home directory of its own, outside the checkout.
type shell struct {
	*testing.T
	home   string
	binary string
	env    []string
	user   *syscall.Credential
}

func newShell(t *testing.T) shell {
	home, err := os.MkdirTemp("", "gpuledger-") // shorter than t.TempDir, for sockets, and other users can be let in
	s := shell{T: t, home: home, binary: filepath.Join(home, "bin", "gpuledger")}
	t.Cleanup(func() { s.must(os.RemoveAll(home)) })
	s.must(err)
	s.must(os.Chmod(home, 0o755))
	s.must(os.Mkdir(filepath.Dir(s.binary), 0o755))
	s.must(os.Link(stacktest.Binary(t), s.binary))
	s.must(os.Link(stacktest.CollectorBinary(t), s.binary+"-collect"))
	s.env = []string{
		"HOME=" + home,
		"PATH=" + filepath.Dir(s.binary) + ":" + os.Getenv("PATH"),
		"GPULEDGER_CONFIG=" + os.DevNull,
	}
	return s
}

func (s shell) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

// asNobody needs root.
func (s shell) asNobody() shell {
	if os.Geteuid() != 0 {
		testenv.Missing(s, "only root can act as another user")
	}
	s.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	return s
}

// unprivileged is for a program that will not run as root.
func (s shell) unprivileged() shell {
	if os.Geteuid() == 0 {
		return s.asNobody()
	}
	return s
}

func (s shell) path(name string) string { return filepath.Join(s.home, name) }

func (s shell) repository(name string) string { return filepath.Join(testenv.Repository(s), name) }

func (s shell) read(path string) string {
	s.Helper()
	text, err := os.ReadFile(path)
	s.must(err)
	return string(text)
}

func (s shell) write(name, text string) (path string) {
	s.Helper()
	path = s.path(name)
	s.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
	return path
}

func (s shell) freePort() string {
	port, err := local.FreePort(0)
	s.must(err)
	return fmt.Sprint(port)
}

func (s shell) command(argv ...string) *exec.Cmd {
	if argv[0] == "gpuledger" || argv[0] == "gpuledger-collect" {
		argv = slices.Concat([]string{s.path("bin/" + argv[0])}, argv[1:])
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = s.home
	cmd.Env = s.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.user}
	return cmd
}

// try returns a program's output and errors together.
func (s shell) try(argv ...string) (string, error) {
	output, err := s.command(argv...).CombinedOutput()
	return string(output), err
}

func (s shell) run(argv ...string) string {
	s.Helper()
	var errs bytes.Buffer
	cmd := s.command(argv...)
	cmd.Stderr = &errs
	output, err := cmd.Output()
	if err != nil {
		s.Fatalf("%q: %v\n%s%s", argv, err, output, &errs)
	}
	return string(output)
}

// fails expects a refusal that says something.
func (s shell) fails(want string, argv ...string) string {
	s.Helper()
	output, err := s.try(argv...)
	if err == nil || !strings.Contains(output, want) {
		s.Errorf("%q should fail with %q, but: %v\n%s", argv, want, err, output)
	}
	return output
}

func (s shell) wait() string {
	s.Helper()
	return s.run("gpuledger", "status", "--wait", "--timeout", hangLimit.String())
}

// query returns an answer as CSV, less its header.
func (s shell) query(sql string) string {
	s.Helper()
	_, rows, _ := strings.Cut(s.run("gpuledger", "sql", "--format", "csv", sql), "\n")
	return strings.TrimSpace(rows)
}

func (s shell) expect(sql, want string) {
	s.Helper()
	if got := s.query(sql); got != want {
		s.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
	}
}

func (s shell) eventually(what string, check func() error) {
	s.Helper()
	limit := time.Now().Add(hangLimit)
	for err := check(); err != nil; err = check() {
		time.Sleep(50 * time.Millisecond)
		if time.Now().After(limit) || s.Failed() {
			s.Fatalf("%s: %v", what, err)
		}
	}
}

// A daemon runs until it is signalled or its test ends.
type daemon struct {
	shell
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

func (s shell) start(argv ...string) *daemon {
	s.Helper()
	log, err := os.CreateTemp(s.home, "*.log")
	s.must(err)
	defer log.Close()
	d := &daemon{s, s.command(argv...), log.Name(), make(chan struct{})}
	d.cmd.Stdout = log
	d.cmd.Stderr = log
	s.must(d.cmd.Start())
	go func() {
		_ = d.cmd.Wait() // end reports the status
		close(d.ended)
	}()
	s.Cleanup(func() {
		d.end(syscall.SIGTERM)
		if s.Failed() {
			s.Logf("%q wrote:\n%s", argv, d.output())
		}
	})
	return d
}

func (d *daemon) output() string { return d.read(d.log) }

// await returns once the daemon has written a text.
func (d *daemon) await(text string) {
	d.Helper()
	d.eventually("await "+text, func() error {
		select {
		case <-d.ended:
			d.Errorf("%q has ended", d.cmd.Args)
		default:
			if strings.Contains(d.output(), text) {
				return nil
			}
		}
		return fs.ErrNotExist
	})
}

func (d *daemon) end(signal syscall.Signal) (exitCode int) {
	_ = d.cmd.Process.Signal(signal) // it may have ended already
	<-d.ended
	return d.cmd.ProcessState.ExitCode()
}

// reload has a broker read its configuration again.
func (d *daemon) reload() {
	d.Helper()
	d.must(d.cmd.Process.Signal(syscall.SIGHUP))
	d.await("Reloaded server configuration")
}
