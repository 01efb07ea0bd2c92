package releasetest

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// frozenFiles says which of a release's files must never change, and the folder that holds them today.
// Package upgradetest opens the fixtures.
var frozenFiles = []struct {
	released *regexp.Regexp
	folder   string
}{
	{regexp.MustCompile(`^migrations/(\d+_.*\.sql)$`), "migrations"},
	{regexp.MustCompile(`/upgradetest/testdata/(.*)$`), "internal/test/upgradetest/testdata"},
}

func TestReleasedMigrationsAndFixturesAreUnchanged(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		for _, frozen := range frozenFiles {
			var released, unchanged []string
			for _, name := range filesIn(t, release.source) {
				match := frozen.released.FindStringSubmatch(name)
				if match == nil {
					continue
				}
				released = append(released, match[1])

				was, err := os.ReadFile(filepath.Join(release.source, name))
				must(t, err)
				is, err := os.ReadFile(filepath.Join(testenv.Repository(t), frozen.folder, match[1]))
				if err == nil && bytes.Equal(was, is) {
					unchanged = append(unchanged, match[1])
				}
			}
			expectKept(t, "files in "+frozen.folder, released, unchanged)
		}
	})
}

func filesIn(t *testing.T, dir string) []string {
	var names []string
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}
