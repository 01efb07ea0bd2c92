package probe_test

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/probe"
)

func TestEnvironmentKeepsOtherPreloadsAndReplacesAnOuterProbe(t *testing.T) {
	config := probe.Config{Library: "/lib/p.so", Socket: "/s", Budget: 0.5, Keep: 3}
	outer := []string{
		"A=b", "LD_PRELOAD=one.so /old/" + probe.LibraryName + ":two.so", "GPULEDGER_PROBE_ALL=1",
		"ASAN_OPTIONS=detect_leaks=0",
	}
	got, err := config.Environment(outer)
	equal(t, "environment", []any{got, err}, "[[A=b LD_PRELOAD=/lib/p.so:one.so:two.so "+
		"ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0 GPULEDGER_PROBE_SOCKET=/s "+
		"GPULEDGER_PROBE_ALL=0 GPULEDGER_PROBE_BUDGET_PPM=5000 GPULEDGER_PROBE_KEEP=3] <nil>]")
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, config := range map[string]probe.Config{
		"space or colon":  {Library: "/my files/p.so", Budget: 1},
		"longer than 107": {Library: "/p.so", Socket: strings.Repeat("/long", 30), Budget: 1},
		"budget is NaN":   {Library: "/p.so", Budget: math.NaN()},
		"second is -1":    {Library: "/p.so", Budget: 1, Keep: -1},
	} {
		if _, err := config.Environment(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBuildingWithoutACompilerSaysWhatToDo(t *testing.T) {
	t.Setenv("CC", "no-such-compiler")
	err := probe.Build(t.Context(), filepath.Join(t.TempDir(), "p.so"))
	if err == nil || !strings.Contains(err.Error(), "install gcc or clang") {
		t.Error(err)
	}
}
