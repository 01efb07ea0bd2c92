package testenv

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// An outcome records how a test was ended, and lets the real one go on.
type outcome struct {
	testing.TB
	ending string
}

func (o *outcome) Skip(...any)  { o.end("skips") }
func (o *outcome) Fatal(...any) { o.end("fails") }

func (o *outcome) end(how string) {
	o.ending = how
	runtime.Goexit()
}

func TestInCIOnlyAnAbsentSharedFolderSkips(t *testing.T) {
	original := packageDir
	defer func() { packageDir = original }()

	for _, c := range []struct{ ci, folder, want string }{
		{"true", "shared/data", "runs"},
		{"true", "shared", "fails"},
		{"true", "other", "skips"},
		{"", "shared", "skips"},
	} {
		t.Setenv("CI", c.ci)
		parent := t.TempDir()
		packageDir = filepath.Join(parent, "clone")
		for _, dir := range []string{"clone/go.mod", c.folder} {
			if err := os.MkdirAll(filepath.Join(parent, dir), 0o755); err != nil {
				t.Fatal(err)
			}
		}

		got := &outcome{TB: t, ending: "runs"}
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			Shared(got, "data")
		}()
		<-ended
		if got.ending != c.want {
			t.Errorf("with CI=%q and only %s, a test %s; want that it %s", c.ci, c.folder, got.ending, c.want)
		}
	}
}
