package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/bus/probesocket"
	"github.com/gpuledger/gpuledger/internal/text/terminal"
	"github.com/gpuledger/gpuledger/probe"
)

func runCommand(s *shared) *cobra.Command {
	var config probe.Config
	var budget string
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a job under the probe, which counts and times its kernels",
		Long: "Runs a job under the probe, which counts every kernel launch and times a sample.\n" +
			"The job replaces this process, so its signals and its exit status are its own.",
		Example: "  gpuledger run -- python train.py\n  srun gpuledger run --all -- ./stencil",
		RunE: func(cmd *cobra.Command, argv []string) (err error) {
			if len(argv) == 0 {
				return errors.New("name the job's command, as in: gpuledger run -- python train.py")
			}
			percentage := strings.TrimSpace(strings.TrimSuffix(budget, "%"))
			config.Budget, err = strconv.ParseFloat(percentage, 64)
			if err != nil {
				return fmt.Errorf("--budget is %q: give a percentage, such as 1 or 0.5%%", budget)
			}

			config.Library, err = probeLibrary(cmd.Context(), config.Library)
			if err != nil {
				return err
			}
			if config.Socket == "" {
				config.Socket = s.runningProbeSocket()
			}
			env, err := config.Environment(os.Environ())
			if err != nil {
				return err
			}

			if !exists(config.Socket) {
				fmt.Fprintf(cmd.ErrOrStderr(), "gpuledger: no collector is at %s, "+
					"so nothing is recorded until `gpuledger up` or `gpuledger collect` runs\n", config.Socket)
			}
			status, err := execJob(argv, env)
			fmt.Fprintln(cmd.ErrOrStderr(), "gpuledger:", terminal.Printable(fmt.Sprintf("run %s: %v", argv[0], err)))
			os.Exit(status)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the command is the job's
	flags.BoolVar(&config.All, "all", false, "time and keep every launch, whatever it costs")
	flags.StringVar(&budget, "budget", fmt.Sprint(probe.DefaultBudget, "%"),
		"the `percentage` of the job's time that timing may cost")
	flags.IntVar(&config.Keep, "keep", probe.DefaultKeep, "timed `launches` to keep one by one, a second and GPU")
	flags.StringVar(&config.Library, "probe-library", "",
		"the probe's `file` (default: the installed one, or else one built on first use)")
	flags.StringVar(&config.Socket, "probe-socket", "",
		"the collector's `socket` (default: that of gpuledger up, or else "+probesocket.Default+")")
	return cmd
}

// A shell starts a background job with SIGINT ignored. This is read before main asks for that signal.
var interruptWasIgnored = signal.Ignored(os.Interrupt)

// execJob returns only if the command cannot be run, with the status that a shell would give.
func execJob(argv, env []string) (status int, err error) {
	if interruptWasIgnored {
		signal.Ignore(os.Interrupt)
	}
	path, err := exec.LookPath(argv[0])
	if err == nil || errors.Is(err, exec.ErrDot) {
		err = syscall.Exec(path, argv, env)
	}
	if errors.Is(err, syscall.ENOEXEC) { // a script without a #! line
		err = syscall.Exec("/bin/sh", append([]string{"sh", path}, argv[1:]...), env)
	}
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		err = lookup.Err
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return 127, err
	}
	return 126, err
}
