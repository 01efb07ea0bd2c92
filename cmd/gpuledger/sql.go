package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/read/tabular"
)

func sqlCommand(s *shared) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "sql QUERY",
		Short: "Run one read-only SQL statement",
		Long: "Runs one statement in a read-only transaction. A QUERY of - is read from standard input.\n" +
			"Parquet is for exports, so its --timeout is 1h unless one is given.",
		Example: "  gpuledger sql 'SELECT model, count(*) FROM gpus GROUP BY model'\n" +
			"  gpuledger sql --format csv - < query.sql > answer.csv",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("sql takes one query, in quotes, or - to read it from standard input")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&format, "format", "table", "one of "+tabular.Formats())
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if strings.EqualFold(format, "parquet") && !cmd.Flags().Changed("timeout") {
			return cmd.Flags().Set("timeout", "1h")
		}
		return nil
	}
	s.reading(cmd, func(ctx context.Context, db *pgx.Conn, args []string) error {
		query := args[0]
		if query == "-" {
			text, err := io.ReadAll(transform.NewReader(cmd.InOrStdin(), unicode.BOMOverride(transform.Nop)))
			if err != nil {
				return err
			}
			query = string(text)
		}
		return tabular.Explain(tabular.Query(ctx, cmd.OutOrStdout(), db, format, query), query)
	})
	return cmd
}

// reading makes cmd run with a reader's connection, under a --timeout.
func (s *shared) reading(cmd *cobra.Command, run func(ctx context.Context, db *pgx.Conn, args []string) error) {
	timeout := cmd.Flags().Duration("timeout", time.Minute, "the time limit; 0 for none")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *timeout != 0 && (*timeout < time.Millisecond || *timeout > 24*24*time.Hour) {
			return errors.New("--timeout must be from 1ms to 576h, or 0 for none")
		}
		ctx, began := cmd.Context(), time.Now()
		db, err := s.connectReader(ctx, cmd)
		if err != nil {
			return err
		}
		defer db.Close(ctx)
		var failure *pgconn.PgError
		switch err = run(ctx, db, args); {
		case !errors.As(err, &failure):
			return err
		case failure.Code == "57014" && *timeout > 0 && time.Since(began) >= *timeout: // An administrator's cancel has the same code.
			return fmt.Errorf("the query was stopped after %s: narrow it, or raise --timeout", timeout)
		case failure.Hint != "":
			return fmt.Errorf("%w\n%s", err, failure.Hint)
		}
		return err
	}
}

// connectReader has the server enforce the command's --timeout, and end the query if this program is killed.
func (s *shared) connectReader(ctx context.Context, cmd *cobra.Command) (*pgx.Conn, error) {
	db, err := s.connectDatabase(ctx, local.Reader)
	if err != nil {
		return nil, err
	}
	timeout, _ := cmd.Flags().GetDuration("timeout") // reading declares it
	if _, err := db.Exec(ctx, fmt.Sprintf("SET statement_timeout = %d; SET client_connection_check_interval = '1s'", timeout.Milliseconds())); err != nil {
		return nil, errors.Join(err, db.Close(ctx))
	}
	return db, nil
}
