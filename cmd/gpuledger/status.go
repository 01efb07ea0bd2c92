package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/read/status"
)

func statusCommand(s *shared) *cobra.Command {
	var wait bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show hosts, lag, drops and quarantine",
		Example: "  gpuledger status\n  gpuledger collect --once && gpuledger status --wait",
		Args:    cobra.NoArgs,
	}
	show := func(ctx context.Context) error {
		db, err := s.connectDatabase(ctx, local.Reader)
		if err != nil {
			return err
		}
		defer db.Close(ctx)

		conn, err := s.connectNATS()
		if err != nil && !wait {
			return errors.Join(status.Print(ctx, cmd.OutOrStdout(), nil, db), err)
		}
		if err != nil {
			return err
		}
		defer conn.Close()

		if wait {
			if err := status.Wait(ctx, conn, db); err != nil {
				return err
			}
		}
		s.printStackLink(cmd.OutOrStdout())
		return status.Print(ctx, cmd.OutOrStdout(), conn, db)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
		defer cancel()
		for {
			err := show(ctx)
			if err == nil || !wait {
				return err
			}
			if !outage.Sleep(ctx, 100*time.Millisecond) {
				return fmt.Errorf("gave up waiting: %w", err)
			}
		}
	}
	cmd.Flags().BoolVar(&wait, "wait", false,
		"first wait until the stack is up and all that was published can be queried")
	cmd.Flags().DurationVar(&timeout, "timeout", 100*time.Second, "the time limit")
	return cmd
}
