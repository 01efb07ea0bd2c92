package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/read/viewer"
)

// reading makes cmd run in a reader's transaction, under a --timeout. Output may wait in a pager, so run ends
// the transaction before it writes.
func (s *shared) reading(cmd *cobra.Command, run func(ctx context.Context, db *pgx.Conn, args []string) error) {
	timeout := cmd.Flags().Duration("timeout", time.Minute, "the time limit; 0 for none")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *timeout != 0 && (*timeout < time.Millisecond || *timeout > viewer.LongestTimeout) {
			return errors.New("--timeout must be from 1ms to 576h, or 0 for none")
		}

		ctx := cmd.Context()
		db, err := s.connectReader(ctx, cmd)
		if err != nil {
			return err
		}
		defer db.Close(ctx)

		began := time.Now()
		if *timeout > 0 {
			// While a pager leaves the output unread, this program takes no rows, and Postgres cannot
			// stop a query that waits to send them. Closing the socket ends it and frees its locks.
			socket := db.PgConn().Conn()
			closing := time.AfterFunc(*timeout+viewer.TimeoutGrace, func() { _ = socket.Close() })
			defer closing.Stop()
		}

		err = run(ctx, db, args)
		isLate := *timeout > 0 && time.Since(began) >= *timeout
		if isLate && ctx.Err() == nil && wasStopped(err, db) {
			return fmt.Errorf("the query was stopped after %s: narrow it, or raise --timeout", timeout)
		}
		return withHint(err)
	}
}

// allowAnHour gives a reading command an hour, unless the user has set a limit.
func allowAnHour(cmd *cobra.Command) error {
	if cmd.Flags().Changed("timeout") {
		return nil
	}
	return cmd.Flags().Set("timeout", "1h")
}

// wasStopped tells whether a query was cancelled or lost its connection. An administrator can cause either too.
func wasStopped(err error, db *pgx.Conn) bool {
	return pgerror.HasCode(err, pgerror.QueryCanceled) || err != nil && db.IsClosed()
}

func withHint(err error) error {
	failure, fromPostgres := errors.AsType[*pgconn.PgError](err)
	if pgerror.HasCode(err, pgerror.SerializationFailure) { // no reader can cause one on a primary
		return fmt.Errorf("%w\na standby stops a query that holds up its replay: run it again, "+
			"or set hot_standby_feedback and max_standby_streaming_delay there", err)
	}
	if pgerror.HasCode(err, pgerror.InsufficientPrivilege) {
		return fmt.Errorf("%w\nif your login is one of gpuledger_user, that is for operators only", err)
	}
	if fromPostgres && failure.Hint != "" {
		return fmt.Errorf("%w\n%s", err, failure.Hint)
	}
	return err
}

// connectReader returns a connection whose transaction is open, with the command's --timeout and --as.
func (s *shared) connectReader(ctx context.Context, cmd *cobra.Command) (*pgx.Conn, error) {
	db, err := s.connectDatabase(ctx, local.Reader, viewer.QueryMode)
	if err != nil {
		return nil, err
	}

	timeout, _ := cmd.Flags().GetDuration("timeout") // every command that reads declares it
	user, _ := cmd.Flags().GetString("as")
	if err := viewer.Begin(ctx, db, timeout, user); err != nil {
		return nil, errors.Join(err, db.Close(ctx))
	}
	return db, nil
}
