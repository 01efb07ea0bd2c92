package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/probe"
)

func buildProbeCommand(*shared) *cobra.Command {
	return &cobra.Command{
		Use:   "build-probe [FILE]",
		Short: "Build the probe from the source in this program",
		Long: "Builds the probe with $CC, or cc. It needs no ROCm.\n" +
			"With no FILE it goes beside this program, where run finds it.",
		Example: "  gpuledger build-probe\n  CC=clang gpuledger build-probe /shared/lib/" + probe.LibraryName,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			path := filepath.Dir(self)
			if len(args) > 0 {
				path = args[0]
			}
			info, err := os.Stat(path)
			if (err == nil && info.IsDir()) || strings.HasSuffix(path, "/") {
				path = filepath.Join(path, probe.LibraryName)
			}

			if err := probe.Build(cmd.Context(), path); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), path)
			return nil
		},
	}
}
