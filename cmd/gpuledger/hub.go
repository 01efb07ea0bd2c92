package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/hub"
)

func hubCommand(s *shared) *cobra.Command {
	return &cobra.Command{
		Use:   "hub NAME=URL...",
		Short: "Join several clusters' databases, so that every reader sees them as one",
		Long: "Makes the empty database at --database-url a hub, whose views show those of its members. " +
			"It copies no data.\n" +
			"Each URL is a reader's login, as the hub's server can reach it. The list replaces any earlier one.\n" +
			"The first time, --database-url must be a superuser's.",
		Example: "  gpuledger hub --database-url postgres://postgres@hub/gpuledger \\\n" +
			"    east=postgres://gpuledger_reader@east/gpuledger west=postgres://gpuledger_reader@west/gpuledger",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || s.databaseURL == "" {
				return errors.New("hub takes the hub's own --database-url, and each member as NAME=URL")
			}
			if err := checkDatabaseURL(s.databaseURL); err != nil {
				return err
			}

			var members []hub.Member
			for _, arg := range args {
				member, err := hub.ParseMember(arg)
				if err != nil {
					return err
				}
				members = append(members, member)
			}
			return hub.Join(cmd.Context(), cmd.OutOrStdout(), s.databaseURL, members)
		},
	}
}
