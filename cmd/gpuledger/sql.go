package main

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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
		if strings.EqualFold(format, "parquet") {
			return allowAnHour(cmd)
		}
		return nil
	}

	var query string
	s.reading(cmd, func(ctx context.Context, db *pgx.Conn, _ []string) error {
		err := tabular.Query(ctx, cmd.OutOrStdout(), db, format, query)
		return tabular.Explain(err, query)
	})
	answer := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		// The time that it takes to type the query does not count toward the limit.
		query, err = queryText(args[0], cmd.InOrStdin())
		if err != nil {
			return err
		}
		return answer(cmd, args)
	}
	return cmd
}

func queryText(argument string, stdin io.Reader) (string, error) {
	if argument != "-" {
		return argument, nil
	}
	text, err := io.ReadAll(transform.NewReader(stdin, unicode.BOMOverride(transform.Nop)))
	return string(text), err
}
