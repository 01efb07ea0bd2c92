package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/read/tabular"
)

func quarantineCommand(s *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "quarantine",
		Short:   "List, replay or discard the messages that could not be stored",
		Example: "  gpuledger quarantine list",
	}
	cmd.AddCommand(quarantineListCommand(s), quarantineReplayCommand(s), quarantineDiscardCommand(s))
	return cmd
}

func quarantineListCommand(s *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List them, with the reasons",
		Example: "  gpuledger quarantine list",
		Args:    cobra.NoArgs,
	}
	format := cmd.Flags().String("format", "table", "one of "+tabular.Formats())
	s.reading(cmd, func(ctx context.Context, db *pgx.Conn, _ []string) error {
		return tabular.Query(ctx, cmd.OutOrStdout(), db, *format, "SELECT * FROM quarantine ORDER BY received_at")
	})
	return cmd
}

func quarantineReplayCommand(s *shared) *cobra.Command {
	return &cobra.Command{
		Use:     "replay [KEY]",
		Short:   "Try again all of them, or those whose keys start with KEY",
		Example: "  gpuledger quarantine replay --database-url postgres://gpuledger_ingest@db/gpuledger",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			url, err := s.urlFor(local.Ingester)
			if err != nil {
				return err
			}
			prefix := ""
			if len(args) > 0 {
				prefix = args[0]
			}

			stored, refused, err := ingest.Replay(cmd.Context(), ingest.Config{DatabaseURL: url}, prefix)
			fmt.Fprintf(cmd.OutOrStdout(), "%d stored, %d still in quarantine\n", stored, refused)
			return err
		},
	}
}

func quarantineDiscardCommand(s *shared) *cobra.Command {
	return &cobra.Command{
		Use:     "discard KEY",
		Short:   "Delete for good those whose keys start with KEY; '' is all",
		Example: "  gpuledger quarantine discard 3fa85f64",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			db, err := s.connectDatabase(cmd.Context(), local.Ingester, anyPooler)
			if err != nil {
				return err
			}
			defer db.Close(cmd.Context())

			const discard = "DELETE FROM ledger.quarantine WHERE starts_with(message_key::text, $1)"
			deleted, err := db.Exec(cmd.Context(), discard, args[0])
			fmt.Fprintf(cmd.OutOrStdout(), "%d discarded\n", deleted.RowsAffected())
			return err
		},
	}
}
