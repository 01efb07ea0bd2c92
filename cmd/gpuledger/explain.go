package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/command"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/read/viewer"
)

func explainCommand(s *shared) *cobra.Command {
	var format string
	var plan report.Plan
	cmd := &cobra.Command{
		Use:   "explain [NAME=VALUE]...",
		Short: "Say which GPUs a job would see on a host, and why",
		Long: "Say which GPUs HSA, HIP and OpenCL would list on a host, given a grant and variables, " +
			"and why the others are hidden.\n" +
			"Only the variables named here count, so add the ROCR_VISIBLE_DEVICES that Slurm would set.\n" +
			"With --root, or where no ledger is set up, it answers for that capture or for this machine. " +
			"That needs Postgres to be installed, and nothing to be running.",
		Example: "  gpuledger explain --host sim-mi250x-1 --grant 4-7 " +
			"ROCR_VISIBLE_DEVICES=0,1,2,3 HIP_VISIBLE_DEVICES=5\n" +
			"  gpuledger explain --root gpu042.tar.gz HIP_VISIBLE_DEVICES=0,9",
	}
	cmd.Flags().StringVar(&plan.Host, "host", "", "the host's `name` (default: the only one)")
	cmd.Flags().StringVar(&plan.Grant, "grant", "",
		"the granted `GPUs` as SLURM_JOB_GPUS numbers them, such as 0,2-3 (default: all)")
	cmd.Flags().BoolVar(&plan.Unconfined, "unconfined", false, "no device cgroup keeps the job to its grant")
	cmd.Flags().StringVar(&plan.Release, "rocm-release", "",
		"the ROCm `release`, such as 6.3.3 (default: the newest known)")
	cmd.Flags().StringVar(&format, "format", "text", "text, markdown or json")
	s.reading(cmd, func(ctx context.Context, db *pgx.Conn, args []string) error {
		plan.Cluster = s.chosenCluster(cmd)
		plan.Env = map[string]string{}
		for _, arg := range args {
			name, value, isVariable := strings.Cut(arg, "=")
			if !isVariable {
				return fmt.Errorf("%q is not NAME=VALUE; a host goes after --host", arg)
			}
			plan.Env[name] = value
		}

		explanation, err := report.Explain(ctx, db, plan)
		if err != nil {
			return err
		}
		viewer.End(ctx, db)
		return report.Write(cmd.OutOrStdout(), explanation, format, true)
	})

	root := cmd.Flags().String("root", "", "answer for this `capture` or directory, and not from the ledger")
	var isRootTyped bool
	cmd.Args = func(cmd *cobra.Command, _ []string) error { // before a collector's root in the settings is applied
		isRootTyped = cmd.Flags().Changed("root")
		return nil
	}
	answer := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, noLedger := s.urlFor(local.Reader)
		isAlone := noLedger != nil && s.databaseURL == "" && plan.Host == "" && hasDriver(cmp.Or(*root, "/"))
		if !isRootTyped && !isAlone {
			return answer(cmd, args)
		}
		return s.withScratchLedger(cmd.Context(), *root, plan.Host, func() error { return answer(cmd, args) })
	}
	return cmd
}

// withScratchLedger runs read on a stack of its own, which holds one scan of a root and is then deleted.
func (s *shared) withScratchLedger(ctx context.Context, root, host string, read func() error) error {
	remove, err := command.OpenRoot(&root)
	if err != nil {
		return err
	}
	defer remove()
	if !hasDriver(cmp.Or(root, "/")) {
		return errors.New("--root holds no sys/class/kfd: name an archive of `gpuledger capture`, or / on a GPU node")
	}
	if s.Data, err = os.MkdirTemp("", "gpuledger-explain-"); err != nil {
		return err
	}
	defer os.RemoveAll(s.Data)

	quiet := slog.New(slog.DiscardHandler)
	node := s.CollectorConfig(collector.Config{Root: root, Host: host, Once: true, Logger: quiet})
	scanAndRead := func(ctx context.Context, conn *nats.Conn, _ func() error) error {
		if err := collector.Run(ctx, conn, node); err != nil {
			return err
		}
		if err := keepTrying(ctx, time.Minute, s.catchUp); err != nil {
			return err
		}
		return read()
	}
	ingesting := ingest.Config{StreamBytes: 64 << 20, Logger: quiet}
	return cmp.Or(s.runStack(ctx, io.Discard, ingesting, scanAndRead), ctx.Err())
}
