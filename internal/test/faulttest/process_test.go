package faulttest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// A process is one part of the pipeline. Its output goes to a log of its name.
type process struct {
	t       *testing.T
	log     string
	command []string
	env     []string

	mu     sync.Mutex
	cmd    *exec.Cmd
	exited chan struct{}
}

func (w *world) newProcess(name string, env []string, command ...string) *process {
	p := &process{t: w.T, log: filepath.Join(w.logs, name+".log"), command: command, env: env}
	w.Cleanup(func() { p.stop(syscall.SIGKILL) })
	w.processes = append(w.processes, p)
	return p
}

func (p *process) start() {
	p.mu.Lock()
	defer p.mu.Unlock()
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		p.t.Error(err)
		return
	}
	exited := make(chan struct{})
	cmd := exec.CommandContext(context.Background(), p.command[0], p.command[1:]...)
	cmd.Env = append([]string{}, p.env...)
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // the kernel sends Pdeathsig when the starting thread ends
		defer runtime.UnlockOSThread()
		defer close(exited)
		defer log.Close()
		started <- cmd.Start()
		fmt.Fprintln(log, "-- ended:", cmd.Wait())
	}()
	if err := <-started; err != nil {
		p.t.Error(err)
		return
	}
	p.cmd = cmd
	p.exited = exited
}

func (p *process) signal(signal syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(signal)
	}
}

func (p *process) stop(signal syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(signal)
		<-p.exited
		p.cmd = nil
	}
}

// crashed reports whether it ended without being told to.
func (p *process) crashed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.exited:
		return p.cmd != nil
	default:
		return false
	}
}

// An ingester that finds Postgres away as it starts exits, and leaves it to its service to try again.
var failedStart = regexp.MustCompile(`(?m)^gpuledger: start the ingester.*\n(gpuledger: .*\n)*-- ended: .*\n\z`)

// keepRunning ends the test if a process has ended by itself for any other reason.
func (w *world) keepRunning(p *process) {
	if !p.crashed() {
		return
	}
	if log, _ := os.ReadFile(p.log); !failedStart.Match(log) {
		w.Fatalf("%s ended by itself", p.log)
	}
	p.start()
}

// logged counts a phrase in its log.
func (p *process) logged(phrase string) int {
	text, _ := os.ReadFile(p.log)
	return strings.Count(string(text), phrase)
}
