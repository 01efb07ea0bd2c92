package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/command"
)

func demoDir() string { return command.StateDir("gpuledger-demo") }

const demoAdvice = `
Its hosts and their jobs are simulated. In another terminal:

  export GPULEDGER_DATA=%q
  gpuledger status --wait
  gpuledger report 4211
  gpuledger sql 'SELECT job_id, code, evidence FROM job_findings'

Ctrl-C stops it.
`

func demoCommand(s *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run the stack with a simulated fleet, until it is stopped",
		Long: "Run the stack with a simulated fleet, until it is stopped.\n" +
			"Unless --data is set it keeps a directory of its own, apart from real data.",
		Example: "  gpuledger demo",
		Args:    cobra.NoArgs,
	}
	fleet := s.simulation(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s.Data = cmp.Or(s.Data, demoDir())
		fleetWithAdvice := func(ctx context.Context, conn *nats.Conn, ready func() error) error {
			return fleet(ctx, conn, func() error {
				if err := ready(); err != nil {
					return err
				}
				_, err := fmt.Fprintf(cmd.OutOrStdout(), demoAdvice, s.Data)
				return err
			})
		}
		return s.runStack(cmd.Context(), cmd.OutOrStdout(), ingest.Config{}, fleetWithAdvice)
	}
	return cmd
}
