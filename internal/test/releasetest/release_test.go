package releasetest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// releasedCommits lists every release. All that is promised is read from their source and their builds.
var releasedCommits = []string{
	"2f84d4f724747bcb801a61ee6b25826894ab1268", // 0.1
}

func TestMain(m *testing.M) { stacktest.Main(m) }

// A build is one version of gpuledger.
type build struct {
	source string
	binary string
}

func today(t *testing.T) build {
	return build{source: testenv.Repository(t), binary: stacktest.Binary(t)}
}

func forEachRelease(t *testing.T, test func(t *testing.T, release build)) {
	for _, commit := range releasedCommits {
		t.Run(commit[:7], func(t *testing.T) { test(t, buildRelease(t, commit)) })
	}
}

// buildRelease keeps each build in the user's cache, since a commit never changes.
func buildRelease(t *testing.T, commit string) build {
	repository := testenv.Repository(t)
	git := testenv.Program(t, "git")
	if exec.Command(git, "-C", repository, "cat-file", "-e", commit).Run() != nil {
		testenv.Missing(t, "this copy lacks the history of release "+commit[:7]+": use a full clone")
	}

	cache, err := os.UserCacheDir()
	must(t, err)
	cache = filepath.Join(cache, "gpuledger-releases")
	dir := filepath.Join(cache, commit)
	release := build{source: filepath.Join(dir, "source"), binary: filepath.Join(dir, "gpuledger")}
	if exists(release.binary) {
		return release
	}

	// It is built aside, so that an interrupted build is never taken for a whole one.
	must(t, os.MkdirAll(cache, 0o755))
	draft, err := os.MkdirTemp(cache, "draft-")
	must(t, err)
	defer os.RemoveAll(draft)

	runIn(t, repository, git, "archive", "--prefix=source/", "--output", filepath.Join(draft, "source.tar"), commit)
	runIn(t, draft, "tar", "-xf", "source.tar")
	runIn(t, filepath.Join(draft, "source"), "env", "CGO_ENABLED=0",
		"go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", "../gpuledger", "./cmd/gpuledger")

	err = os.Rename(draft, dir)
	if !exists(release.binary) { // another run may have finished first
		t.Fatal(err)
	}
	return release
}

func runIn(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = dir
	return outputOf(t, cmd)
}

func outputOf(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", cmd.Args, err, output, &complaints)
	}
	return string(output)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
