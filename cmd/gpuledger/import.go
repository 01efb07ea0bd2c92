package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/importer"
)

func importCommand(s *shared) *cobra.Command {
	var config importer.Config
	var bootTime string
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Bring in profiler traces and sacct output",
		Long: "Imports traces of rocprofv3 (CSV, JSON, rocpd), rocprof, rocprof-compute, " +
			"rocmProfileData, PyTorch and gpuledger trace, and the output of sacct --parsable2.\n" +
			"A FILE may be gzipped, a directory, or - for standard input. Importing it again changes nothing.",
		Example: "  gpuledger import --job 4211 --host node07 prof/\n" +
			"  sacct -aXDP -S now-1days " +
			"-o JobIDRaw,JobID,User,Account,Partition,State,ExitCode,Submit,Start,End,AllocTRES,JobName " +
			"| gpuledger import -",
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			if len(paths) == 0 {
				if term.IsTerminal(int(os.Stdin.Fd())) {
					return errors.New("import: name a file or a directory, or pipe sacct's output in")
				}
				paths = []string{"-"}
			}
			if bootTime != "" {
				config.BootedAt, err = importer.ParseTime(bootTime)
				if err != nil {
					return fmt.Errorf("--boot-time: %w", err)
				}
			}

			conn, err := s.connectNATS()
			if err != nil {
				return err
			}
			defer conn.Close()

			config.Publish = func(ctx context.Context, subject string, message []byte) error {
				return publishWithRetries(ctx, conn, subject, message)
			}
			config.JobHosts = func(ctx context.Context) ([]string, error) { return s.jobHosts(ctx, config.Job) }
			config.Cluster = s.Cluster
			config.Stdin = cmd.InOrStdin()
			config.Out = cmd.OutOrStdout()
			config.Errors = cmd.ErrOrStderr()
			if term.IsTerminal(int(os.Stderr.Fd())) {
				config.Terminal = os.Stderr
			}

			debug.SetGCPercent(400) // The heap is so small that the default would collect every few milliseconds.
			debug.SetMemoryLimit(importer.MemoryBytes)
			return importer.Run(cmd.Context(), config, paths)
		},
	}
	cmd.Flags().StringVar(&config.Job, "job", "",
		"the `id` of the traces' job (default: Slurm's, if a trace has it, or a new one)")
	cmd.Flags().StringVar(&config.Host, "host", "",
		"the `name` of the traced host (default: the trace's own, the only host of --job, or unknown)")
	cmd.Flags().StringVar(&bootTime, "boot-time", "",
		"the `time` at which that host had booted, as uptime -s prints it "+
			"(default: a boot that its collector recorded)")
	cmd.Flags().StringSliceVar((*[]string)(&config.AllowList), "allow-env", nil,
		"`variables` to take beside the built-in ones; * matches anything")
	return cmd
}

// jobHosts is all that an import asks of the database.
func (s *shared) jobHosts(ctx context.Context, job string) ([]string, error) {
	if s.NATS.URL != "" && s.databaseURL == "" { // A local stack would be another ledger.
		return nil, errors.New("no --database-url is given")
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	db, err := s.connectDatabase(ctx, local.Reader, anyPooler)
	if err != nil {
		return nil, err
	}
	defer db.Close(ctx)
	return importer.JobHosts(ctx, db, s.Cluster, job)
}

// publishWithRetries tries for long enough that a full stream can drain, or a broker restart.
func publishWithRetries(ctx context.Context, conn *nats.Conn, subject string, message []byte) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()

	log := outage.Log{Logger: slog.Default(), Activity: "publish"}
	return log.Retry(ctx, func() error { return bus.Publish(ctx, conn, subject, message) })
}
