package demangler

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"time"

	"github.com/ianlancetaylor/demangle"
	"golang.org/x/sys/unix"
)

const (
	// nameLimit is the CPU time after which the child gives up on a name. The longest real ones take a few ms.
	nameLimit = 50 * time.Millisecond
	// answerLimit is for a child that gets no CPU time at all.
	answerLimit = 10 * time.Second

	childName = "gpuledger-demangler"
)

// The child is this same program under another name. Any program may run an ingester, so it cannot be a command.
func init() {
	if len(os.Args) == 1 && os.Args[0] == childName {
		serve()
		os.Exit(0)
	}
}

type answer struct {
	Name string
	Took time.Duration // of CPU time
}

// serve answers names until its input ends.
func serve() {
	runtime.LockOSThread() // for threadTime
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)

	// The kernel counts the process's CPU time, so a busy machine cuts no name short. Go ignores the signal
	// unless it is asked for.
	overTime := make(chan os.Signal, 1)
	signal.Notify(overTime, unix.SIGVTALRM)
	go func() {
		<-overTime
		os.Exit(1)
	}()
	limit := unix.MakeItimerval(0, nameLimit)

	for {
		var symbol string
		if in.Decode(&symbol) != nil {
			return
		}
		if _, err := unix.Setitimer(unix.ItimerVirtual, limit); err != nil {
			return
		}

		began := threadTime()
		name := demangle.Filter(symbol, demangle.MaxLength(14))
		if out.Encode(answer{Name: name, Took: threadTime() - began}) != nil {
			return
		}
	}
}

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // every Linux has this clock
	return time.Duration(now.Nano())
}

type child struct {
	cmd *exec.Cmd
	in  *gob.Encoder
	out *gob.Decoder
}

func startChild() (*child, error) {
	// This path still leads to the running program after a package upgrade has replaced its file.
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{childName}, Env: []string{}}
	// A Ctrl-C is for the ingester, which ends its child itself.
	cmd.SysProcAttr = &unix.SysProcAttr{Setpgid: true}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	return &child{cmd: cmd, in: gob.NewEncoder(in), out: gob.NewDecoder(out)}, nil
}

func (c *child) ask(symbol string) (result answer, err error) {
	overdue := time.AfterFunc(answerLimit, func() { _ = c.cmd.Process.Kill() })
	defer overdue.Stop()

	if err := c.in.Encode(symbol); err != nil {
		return result, err
	}
	if err := c.out.Decode(&result); err != nil {
		return result, fmt.Errorf("demangling it did not end within %s: %w", nameLimit, err)
	}
	return result, nil
}

// stop ignores errors, since the child may have ended already.
func (c *child) stop() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}
