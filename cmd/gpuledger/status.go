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
			if err := keepTrying(cmd.Context(), timeout, s.catchUp); err != nil {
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

// A progress is how far one try of status --wait got.
type progress int

const (
	checking progress = iota // whether every part works
	waiting                  // for what was published
)

// keepTrying returns once a try succeeds. When the time is up, it gives the last reason that is about the pipeline:
// a check that the limit cut short fails in many ways, and tells nothing.
func keepTrying(ctx context.Context, limit time.Duration, try func(context.Context) (progress, error)) error {
	deadline := time.Now().Add(limit)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()

	var reason error
	for {
		reached, err := try(ctx)
		if err == nil || errors.Is(err, errWaitOnHub) {
			return err
		}
		if reason == nil || reached == waiting || time.Now().Before(deadline) {
			reason = err
		}
		if !outage.Sleep(ctx, 100*time.Millisecond) {
			return fmt.Errorf("gave up waiting: %w", reason)
		}
	}
}

// catchUp succeeds if every part works, once all that was published can be queried.
func (s *shared) catchUp(ctx context.Context) (progress, error) {
	db, err := s.connectDatabase(ctx, local.Reader, anyPooler)
	if err != nil {
		return checking, err
	}
	defer db.Close(ctx)
	if isHub, _ := status.IsHub(ctx, db); isHub { // Check reports an error
		return checking, errWaitOnHub
	}
	conn, err := s.connectNATS()
	if err != nil {
		return checking, err
	}
	defer conn.Close()

	health, err := status.Check(ctx, conn, db)
	if err := cmp.Or(err, health.Failure); err != nil {
		return checking, err
	}
	return waiting, status.Wait(ctx, conn, db)
}
