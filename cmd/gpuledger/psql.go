package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/demo/local"
)

func psqlEnvCommand(s *shared) *cobra.Command {
	return &cobra.Command{
		Use:     "psql-env",
		Short:   "Print the variables with which psql and others read the local stack",
		Example: "  eval \"$(gpuledger psql-env)\" && psql",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			stack, err := s.findStack()
			if err != nil {
				return err
			}

			const line = "export PGHOST=127.0.0.1 PGPORT=%d PGDATABASE=gpuledger PGUSER=%s PGPASSWORD=%s\n"
			password := stack.Passwords[local.Reader]
			_, err = fmt.Fprintf(cmd.OutOrStdout(), line, stack.PostgresPort, local.Reader, password)
			return err
		},
	}
}
