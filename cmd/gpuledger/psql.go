package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/demo/local"
)

func psqlEnvCommand(s *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "psql-env",
		Short:   "Print the variables with which psql and others read the local stack",
		Example: "  eval \"$(gpuledger psql-env)\" && psql",
		Args:    cobra.NoArgs,
	}
	asOwner := cmd.Flags().Bool("owner", false, "log in as the database's owner, who may enter prices and engines")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		stack, err := s.findStack()
		if err != nil {
			return err
		}

		role := local.Reader
		if *asOwner {
			role = local.Owner
		}
		const line = "export PGHOST=127.0.0.1 PGPORT=%d PGDATABASE=gpuledger PGUSER=%s PGPASSWORD=%s\n"
		_, err = fmt.Fprintf(cmd.OutOrStdout(), line, stack.PostgresPort, role, stack.Passwords[role])
		return err
	}
	return cmd
}
