package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/bus/probesocket"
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
			return s.runStack(cmd.Context(), cmd.OutOrStdout(), ingesting, func(ctx context.Context, conn *nats.Conn, ready func() error) error {
				config := s.collectorConfig(collecting)
				if config.Probes = listenForProbes(cmp.Or(socket, s.stackProbeSocket())); config.Probes != nil {
					defer config.Probes.Close()
				}
				if err := ready(); err != nil {
					return err
				}
				if _, err := os.Stat(filepath.Join(config.Root, "sys/class/kfd")); err == nil {
					return collector.Run(ctx, conn, config)
				}
				fmt.Fprintln(cmd.OutOrStdout(), "This machine has no AMD GPU driver, so a collector starts only when a job runs under the probe.")
				if config.Probes != nil && probesocket.Await(ctx, config.Probes) {
					return collector.Run(ctx, conn, config)
				}
				<-ctx.Done()
				return nil
			})
		},
	}
	collectorFlags(cmd.Flags(), &collecting)
	ingestFlags(cmd.Flags(), &ingesting)
	cmd.Flags().StringVar(&socket, "probe-socket", "", "the `socket` for probes (default: probe.sock in the data directory)")
	return cmd
}
