package main

import (
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/command"
)

var versionLabels = map[string]string{"vcs.revision": "commit", "vcs.time": "of", "vcs.modified": "modified"}

func versionCommand(*shared) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Say what was built",
		Example: "  gpuledger version",
		Args:    cobra.NoArgs,
		Run:     func(cmd *cobra.Command, _ []string) { printVersion(cmd.OutOrStdout()) },
	}
}

func printVersion(out io.Writer) {
	fmt.Fprintf(out, "gpuledger %s, built with %s for %s/%s\n",
		command.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)

	build, ok := debug.ReadBuildInfo()
	if !ok {
		return
	}
	for _, setting := range build.Settings {
		if label, shown := versionLabels[setting.Key]; shown {
			fmt.Fprintf(out, "%-10s%s\n", label, setting.Value)
		}
	}
}
