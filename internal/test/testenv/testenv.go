// Package testenv finds what tests need from outside the repository. What is missing skips a test, but
// fails it in CI. The one exception is the folder of public data, which a clone does not bring with it.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing ends a test that cannot run on this machine.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal("CI runs every test, but " + reason)
	}
	t.Skip(reason)
}

// Program returns the path of an optional program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" is not installed")
	}
	return path
}

// Shared returns the path of a file in the folder of public data beside the repository.
func Shared(t testing.TB, name string) string {
	t.Helper()
	folder := filepath.Join(Repository(t), "..", "shared")
	if !exists(folder) {
		t.Skip("there is no ../shared, whose " + name + " this test reads")
	}

	path := filepath.Join(folder, name)
	if !exists(path) {
		Missing(t, "../shared/"+name+" is not there")
	}
	return path
}

// Tests start in their package's directory, and may leave it.
var packageDir, _ = os.Getwd()

// Repository returns the directory that holds go.mod.
func Repository(t testing.TB) string {
	t.Helper()
	for dir := packageDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "go.mod")) {
			return dir
		}
	}
	t.Fatalf("no go.mod above %s", packageDir)
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
