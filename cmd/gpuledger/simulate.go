package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/command"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
)

func simulateCommand(s *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Send the demo's simulated fleet to a deployment, until it is stopped",
		Example: "  gpuledger simulate --nats-url tls://nats.example.org:4222 " +
			"--nats-credential credentials/simulator.nk",
		Args: cobra.NoArgs,
	}
	fleet := s.simulation(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		conn, err := s.connectNATS()
		if err != nil {
			return err
		}
		defer conn.Close()
		return fleet(cmd.Context(), conn, func() error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "The fleet reports as cluster", simulate.Cluster)
			return err
		})
	}
	return cmd
}

// simulation gives cmd the simulated fleet's flags, and returns the fleet as a feed.
func (s *shared) simulation(cmd *cobra.Command) feed {
	noHistory := cmd.Flags().Bool("no-history", false,
		"start sooner, with the running jobs only and not the weeks before them")
	return func(ctx context.Context, conn *nats.Conn, ready func() error) error {
		fleet, err := simulate.NewFleet(filepath.Join(s.DataDir(), "simulation"))
		if err != nil {
			return err
		}
		fleet.SkipHistory = *noHistory
		return fleet.Run(ctx, conn, command.Version(), ready)
	}
}
