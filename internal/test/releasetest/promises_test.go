package releasetest

import (
	"slices"
	"strings"
	"testing"
)

// expectKept fails unless today's build offers each thing that the release's did.
func expectKept(t *testing.T, kind string, released, offered []string) {
	t.Helper()
	if len(released) == 0 {
		t.Fatalf("the release has no %s, so this test no longer finds them", kind)
	}

	slices.Sort(released)
	released = slices.Compact(released)
	gone := slices.DeleteFunc(slices.Clone(released), func(name string) bool { return slices.Contains(offered, name) })
	if len(gone) > 0 {
		t.Errorf("these %s are gone or changed since the release:\n  %s", kind, strings.Join(gone, "\n  "))
	}
	t.Logf("%d of %d %s are kept", len(released)-len(gone), len(released), kind)
}
