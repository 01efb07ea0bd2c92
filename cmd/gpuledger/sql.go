package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/local"
	"github.com/gpuledger/gpuledger/internal/tabular"
)

func init() { commands = append(commands, sqlCommand) }

func sqlCommand(s *shared) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "sql QUERY",
		Short: "Run one read-only SQL statement",
		Example: "  gpuledger sql 'SELECT model, count(*) FROM gpus GROUP BY model'\n" +
			"  gpuledger sql --format csv - < query.sql > answer.csv",
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&format, "format", "table", "one of "+tabular.Formats())
	s.reading(cmd, func(ctx context.Context, db *pgx.Conn, args []string) error {
		query := args[0]
		if query == "-" {
			text, err := io.ReadAll(cmd.InOrStdin())
			if err != nil {
				return err
			}
			query = string(text)
		}
		return tabular.Query(ctx, cmd.OutOrStdout(), db, format, query)
	})
	return cmd
}

// reading makes cmd run with a reader's connection, under a --timeout.
func (s *shared) reading(cmd *cobra.Command, run func(ctx context.Context, db *pgx.Conn, args []string) error) {
	timeout := cmd.Flags().Duration("timeout", time.Minute, "the time limit; 0 for none")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		db, err := s.connectDatabase(ctx, local.Reader)
		if err != nil {
			return err
		}
		defer db.Close(ctx)
		// The server enforces the limit, and also ends the query if this program is killed.
		if _, err := db.Exec(ctx, fmt.Sprintf("SET statement_timeout = %d; SET client_connection_check_interval = '1s'", timeout.Milliseconds())); err != nil {
			return err
		}
		var failure *pgconn.PgError
		switch err = run(ctx, db, args); {
		case !errors.As(err, &failure):
			return err
		case failure.Code == "57014":
			return fmt.Errorf("the query was stopped after %s: narrow it, or raise --timeout", timeout)
		case failure.Hint != "":
			return fmt.Errorf("%w\n%s", err, failure.Hint)
		}
		return err
	}
}
