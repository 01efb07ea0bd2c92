package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"runtime/debug"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/bus/probesocket"
	"github.com/gpuledger/gpuledger/internal/command"
)

func upCommand(s *shared) *cobra.Command {
	var collecting collector.Config
	var ingesting ingest.Config
	var socket string
	cmd := &cobra.Command{
		Use:     "up",
		Short:   "Run the whole stack on this machine, on loopback",
		Example: "  gpuledger up &\n  gpuledger status --wait",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			debug.SetGCPercent(ingestGCPercent)
			remove, err := command.OpenRoot(&collecting.Root)
			if err != nil {
				return err
			}
			defer remove()

			collect := func(ctx context.Context, conn *nats.Conn, ready func() error) error {
				config := s.CollectorConfig(collecting)
				config.Probes = command.ListenForProbes(cmp.Or(socket, s.stackProbeSocket()))
				if config.Probes != nil {
					defer config.Probes.Close()
				}
				if err := ready(); err != nil {
					return err
				}
				return collectWhenNeeded(ctx, cmd.OutOrStdout(), conn, config)
			}
			return s.runStack(cmd.Context(), cmd.OutOrStdout(), ingesting, collect)
		},
	}
	command.CollectorFlags(cmd.Flags(), &collecting)
	ingestFlags(cmd.Flags(), &ingesting)
	cmd.Flags().StringVar(&socket, "probe-socket", "",
		"the `socket` for probes (default: probe.sock in the data directory)")
	return cmd
}

// collectWhenNeeded runs a collector at once on a machine with GPUs, and on any other when a probe connects.
func collectWhenNeeded(ctx context.Context, out io.Writer, conn *nats.Conn, config collector.Config) error {
	if hasDriver(config.Root) {
		return collector.Run(ctx, conn, config)
	}

	fmt.Fprintln(out, "This machine has no AMD GPU driver, so a collector starts only when a job runs under the probe.")
	if config.Probes != nil && probesocket.Await(ctx, config.Probes) {
		return collector.Run(ctx, conn, config)
	}
	<-ctx.Done()
	return nil
}

func hasDriver(root string) bool { return exists(filepath.Join(root, "sys/class/kfd")) }
