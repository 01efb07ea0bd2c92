package command

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker when packages are built.
var release string

// Version is the release, or else what Go recorded of the module or the commit.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(release, build.Main.Version)
	}
	return release
}
