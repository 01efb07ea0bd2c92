package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/local"
)

func init() { commands = append(commands, upCommand) }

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
				if config.Probes != nil && collector.AwaitProbe(ctx, config.Probes) {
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

// A feed gives a stack its records. It calls ready when other commands may use the stack.
type feed func(ctx context.Context, conn *nats.Conn, ready func() error) error

// runStack runs the local stack for as long as feed runs.
func (s *shared) runStack(ctx context.Context, out io.Writer, config ingest.Config, feed feed) (err error) {
	defer func(asked context.Context) {
		if asked.Err() != nil { // a stop is no failure, whichever step of the start it cut short
			err = nil
		}
	}(ctx)
	stack, err := local.Start(ctx, s.dataDir())
	if err != nil {
		return err
	}
	defer stack.Stop()
	conn, err := bus.Connect(bus.Access{URL: stack.NATSURL()})
	if err != nil {
		return err
	}
	defer conn.Close()
	config.DatabaseURL = stack.DatabaseURL(local.Ingester)
	s.nats, s.databaseURL = bus.Access{URL: stack.NATSURL()}, stack.DatabaseURL(local.Reader)
	page, err := stackPage(stack.Address)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return stack.Wait(ctx) })
	parts.Go(func() error { return ingest.Run(ctx, conn, config) })
	parts.Go(func() error { return page.Run(ctx) })
	parts.Go(func() error {
		defer stop()
		if err := bus.AwaitStreams(ctx, conn); err != nil {
			return err
		}
		return feed(ctx, conn, func() error {
			fmt.Fprintf(out, "gpuledger is up, with its data in %s\nIts web page: %s\n", s.dataDir(), linkFor(out, stack.Address))
			return stack.Announce()
		})
	})
	return parts.Wait()
}
