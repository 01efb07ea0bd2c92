package probesocket

import "strings"

// LibraryName is the file name of the built probe.
const LibraryName = "libgpuledger-probe.so"

// AsksForProbe tells whether a NAME=value entry of an environment asks for the probe.
// `gpuledger run` always sets the budget, which outlasts a script that replaces LD_PRELOAD.
func AsksForProbe(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return name == "GPULEDGER_PROBE_BUDGET_PPM" || (name == "LD_PRELOAD" && strings.Contains(value, LibraryName))
}
