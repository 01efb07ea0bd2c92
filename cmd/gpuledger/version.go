package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker when packages are built.
var release string

// version is the release, or else what Go recorded of the module or the commit.
func version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(release, build.Main.Version)
	}
	return release
}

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
		version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)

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
