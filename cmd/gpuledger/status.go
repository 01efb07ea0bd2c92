package main

import (
	"cmp"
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
		Short:   "Show the pipeline's health, hosts, lag, drops and quarantine",
		Example: "  gpuledger status\n  gpuledger collect --once && gpuledger status --wait",
		Args:    cobra.NoArgs,
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s.useDeployedKey("status.nk")
		if wait {
			if err := s.awaitPipeline(cmd.Context(), timeout); err != nil {
				return err
			}
		}

		ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
		defer cancel()
		db, err := s.connectReader(ctx, cmd)
		if err != nil {
			return err
		}
		defer db.Close(ctx)
		isHub, err := status.IsHub(ctx, db)
		if err != nil {
			return err
		}
		if isHub {
			return status.Print(ctx, cmd.OutOrStdout(), nil, db)
		}
		conn, connectErr := s.connectNATS()
		if connectErr == nil {
			defer conn.Close()
		}

		s.printStackLink(cmd.OutOrStdout())
		return errors.Join(status.Print(ctx, cmd.OutOrStdout(), conn, db), connectErr)
	}
	cmd.Flags().BoolVar(&wait, "wait", false,
		"first wait until the stack is up and all that was published can be queried")
	cmd.Flags().DurationVar(&timeout, "timeout", 100*time.Second, "the time limit")
	return cmd
}

var errWaitOnHub = errors.New("a hub has no broker to wait for: use --wait on each of its members")

// awaitPipeline tries until every part works and all that was published can be queried.
func (s *shared) awaitPipeline(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var reason error
	for {
		err := s.catchUp(ctx)
		if err == nil || errors.Is(err, errWaitOnHub) {
			return err
		}
		if reason == nil || ctx.Err() == nil || !errors.Is(err, ctx.Err()) { // a try that was cut short tells nothing
			reason = err
		}
		if !outage.Sleep(ctx, 100*time.Millisecond) {
			return fmt.Errorf("gave up waiting: %w", reason)
		}
	}
}

func (s *shared) catchUp(ctx context.Context) error {
	db, err := s.connectDatabase(ctx, local.Reader, anyPooler)
	if err != nil {
		return err
	}
	defer db.Close(ctx)
	if isHub, _ := status.IsHub(ctx, db); isHub { // Check reports an error
		return errWaitOnHub
	}
	conn, err := s.connectNATS()
	if err != nil {
		return err
	}
	defer conn.Close()

	health, err := status.Check(ctx, conn, db)
	if err := cmp.Or(err, health.Failure); err != nil {
		return err
	}
	return status.Wait(ctx, conn, db)
}
