package main

import (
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
	cmd := &cobra.Command{
		Use:     "up",
		Short:   "Run the whole stack on this machine, on loopback",
		Example: "  gpuledger up &\n  gpuledger status --wait",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return s.runStack(cmd.Context(), cmd.OutOrStdout(), ingesting, func(ctx context.Context, conn *nats.Conn, ready func() error) error {
				if err := ready(); err != nil {
					return err
				}
				config := s.collectorConfig(collecting)
				if _, err := os.Stat(filepath.Join(config.Root, "sys/class/kfd")); err == nil {
					return collector.Run(ctx, conn, config)
				}
				fmt.Fprintln(cmd.OutOrStdout(), "This machine has no AMD GPU driver, so no collector runs here.")
				<-ctx.Done()
				return nil
			})
		},
	}
	collectorFlags(cmd.Flags(), &collecting)
	ingestFlags(cmd.Flags(), &ingesting)
	return cmd
}

// runStack runs the local stack for as long as feed runs. feed calls ready when other commands may use the stack.
func (s *shared) runStack(ctx context.Context, out io.Writer, config ingest.Config, feed func(ctx context.Context, conn *nats.Conn, ready func() error) error) error {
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

	ctx, stop := context.WithCancel(ctx)
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return stack.Wait(ctx) })
	parts.Go(func() error { return ingest.Run(ctx, conn, config) })
	parts.Go(func() error {
		defer stop()
		if err := bus.AwaitStreams(ctx, conn); err != nil {
			return err
		}
		return feed(ctx, conn, func() error {
			fmt.Fprintf(out, "gpuledger is up, with its data in %s\n", s.dataDir())
			return stack.Announce()
		})
	})
	return parts.Wait()
}
