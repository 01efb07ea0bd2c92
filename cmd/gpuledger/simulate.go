package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/simulate"
)

func init() { commands = append(commands, simulateCommand) }

func simulateCommand(s *shared) *cobra.Command {
	return &cobra.Command{
		Use:     "simulate",
		Short:   "Send the demo's simulated fleet to a deployment, until it is stopped",
		Example: "  gpuledger simulate --nats-url tls://nats.example.org:4222 --nats-credential credentials/simulator.nk",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			conn, err := s.connectNATS()
			if err != nil {
				return err
			}
			defer conn.Close()
			fleet, err := simulate.NewFleet(filepath.Join(s.dataDir(), "simulation"))
			if err != nil {
				return err
			}
			return fleet.Run(cmd.Context(), conn, version(), func() error {
				_, err := fmt.Fprintf(cmd.OutOrStdout(), "%d simulated hosts report as cluster %s.\n", len(fleet.Hosts), simulate.Cluster)
				return err
			})
		},
	}
}
