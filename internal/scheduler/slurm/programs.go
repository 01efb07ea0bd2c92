package slurm

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// 50,000 jobs fill less than a tenth of this.
	maxOutputBytes = 1 << 30
	maxLineBytes   = 4 << 20
)

type programs struct{ timeout time.Duration }

type program struct{ args, env []string }

// run hands a program's output to read. Whatever read took from a program that failed must be dropped.
func (p programs) run(ctx context.Context, command program, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()

	cmd := exec.CommandContext(ctx, command.args[0], command.args[1:]...)
	cmd.Env = slices.Concat(neutralEnvironment(), command.env)
	var complaint lastWords
	cmd.Stderr = &complaint

	// A site's wrapper may have started children of its own.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second

	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("run %s: %w", command.args[0], err)
	}

	limited := &io.LimitedReader{R: out, N: maxOutputBytes}
	readErr := read(limited)
	if limited.N == 0 {
		readErr = errors.New("it printed more than 1 GiB")
	}
	if readErr != nil {
		cancel()
	}
	exitErr := cmd.Wait()

	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%s gave no whole answer within %s", command.args[0], p.timeout)
	case exitErr != nil && (readErr == nil || len(complaint) > 0):
		return fmt.Errorf("%s: %w: %s", command.args[0], exitErr, bytes.TrimSpace(complaint))
	case readErr != nil:
		return fmt.Errorf("%s: %w", command.args[0], readErr)
	}
	return nil
}

// neutralEnvironment leaves out the variables by which a user filters or shapes the programs' output.
func neutralEnvironment() []string {
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		prefix, _, _ := strings.Cut(variable, "_")
		return prefix == "SQUEUE" || prefix == "SACCT" || prefix == "SCONTROL"
	})
	return append(kept, "SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0", "TZ=UTC", "LC_ALL=C")
}

// lastWords keeps the end of what is written to it.
type lastWords []byte

func (w *lastWords) Write(text []byte) (int, error) {
	const most = 300
	*w = append(*w, text...)
	*w = (*w)[max(len(*w)-most, 0):]
	return len(text), nil
}

func eachLine(out io.Reader, take func(line []byte) error) error {
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		if err := take(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}
