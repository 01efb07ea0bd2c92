package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/migrations"
)

func migrateCommand(s *shared) *cobra.Command {
	var printRoles bool
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Create or upgrade the tables and views",
		Long: "Creates or upgrades the tables and views. When another session is in its way, it names that session,\n" +
			"holds up no reader, and goes on once that session's transaction has ended.",
		Example: "  gpuledger migrate --print-roles | sudo -u postgres psql -v ON_ERROR_STOP=1 gpuledger\n" +
			"  gpuledger migrate --database-url postgres://gpuledger_owner@db/gpuledger",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if printRoles {
				_, err := fmt.Fprint(cmd.OutOrStdout(), migrations.Roles)
				return err
			}
			url, err := s.urlFor(local.Owner)
			if err != nil {
				return err
			}
			if err := migrations.Apply(cmd.Context(), url); err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "The database is up to date.")
			return err
		},
	}
	cmd.Flags().BoolVar(&printRoles, "print-roles", false,
		"only print the SQL with which Postgres's administrator makes the roles")
	return cmd
}
