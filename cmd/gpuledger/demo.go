package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/simulate"
)

func init() { commands = append(commands, demoCommand) }

func demoDir() string { return stateDir("gpuledger-demo") }

func demoCommand(s *shared) *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Run the stack with a simulated fleet, until it is stopped",
		Long:    "Run the stack with a simulated fleet, until it is stopped.\nUnless --data is set it keeps a directory of its own, apart from real data.",
		Example: "  gpuledger demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s.data = cmp.Or(s.data, demoDir())
			out := cmd.OutOrStdout()
			return s.runStack(cmd.Context(), out, ingest.Config{}, func(ctx context.Context, conn *nats.Conn, ready func() error) error {
				fleet, err := simulate.NewFleet(filepath.Join(s.data, "simulation"))
				if err != nil {
					return err
				}
				return fleet.Run(ctx, conn, version(), func() error {
					defer fmt.Fprintf(out, "\nIts %d hosts and their jobs are simulated. In another terminal:\n\n  export GPULEDGER_DATA=%q\n"+
						"  gpuledger report 4211\n  gpuledger sql 'SELECT job_id, code, evidence FROM job_findings'\n\nCtrl-C stops it.\n", len(fleet.Hosts), s.data)
					return ready()
				})
			})
		},
	}
}
