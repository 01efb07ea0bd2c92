// Package probe builds the library that times kernel launches inside a job, and
// gives the environment that loads it. docs/probe.md describes what it does.
package probe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/internal/bus/probesocket"
)

// LibraryName is the file name of the built probe.
const LibraryName = probesocket.LibraryName

//go:embed src
var source embed.FS

// The wrapper of dlsym needs -O2 for its tail call. -Bsymbolic makes the address of a
// wrapper the probe's own, whatever else is preloaded.
var flags = strings.Fields(`-std=gnu11 -D_GNU_SOURCE -Isrc -O2 -Wall -Wextra -Werror -shared -fPIC -fvisibility=hidden
	-Wl,-Bsymbolic -Wl,-z,nodelete -pthread`)

// Linking to libc.so.6 would tie the probe to this glibc; src/base/old_glibc.h says why it must not be.
// The first two libraries load it, and before 2.34 they hold some of the functions.
var libraries = strings.Fields("-nodefaultlibs -Wl,--no-as-needed -l:libdl.so.2 -l:libpthread.so.0 -lc_nonshared -lgcc")

// sourceFiles lists the embedded files that end in one of the extensions, at any depth.
func sourceFiles(extensions ...string) []string {
	var files []string
	// Reading embedded files cannot fail.
	_ = fs.WalkDir(source, "src", func(name string, _ fs.DirEntry, _ error) error {
		if slices.Contains(extensions, filepath.Ext(name)) {
			files = append(files, name)
		}
		return nil
	})
	return files
}

// Build compiles the probe with $CC, or cc, and puts it at path in one step,
// so that ranks which start together never load half a library.
func Build(ctx context.Context, path string) error {
	if err := build(ctx, path); err != nil {
		return fmt.Errorf("build the probe as %s: %w", path, err)
	}
	return nil
}

func build(ctx context.Context, path string) error {
	compiler := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc"))
	if _, err := exec.LookPath(compiler[0]); err != nil {
		return fmt.Errorf("%w: install gcc or clang, or name a C compiler in CC", err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), ".probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, source); err != nil {
		return err
	}

	args := slices.Concat(compiler[1:], flags, sourceFiles(".c"), libraries, []string{"-o", LibraryName})
	cc := exec.CommandContext(ctx, compiler[0], args...)
	cc.Dir = dir
	if output, err := cc.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", compiler[0], err, output)
	}
	return os.Rename(filepath.Join(dir, LibraryName), path)
}

// Cached returns the path of a build of this very source for this system under dir, making it if there is none.
func Cached(ctx context.Context, dir string) (string, error) {
	sum := sha256.New()
	// Hosts share home directories, and another system's compiler may need more of glibc.
	system, _ := os.ReadFile("/etc/os-release")
	fmt.Fprintln(sum, flags, libraries, string(system))
	for _, name := range sourceFiles(".c", ".h") {
		text, _ := source.ReadFile(name)
		sum.Write(text)
	}

	path := filepath.Join(dir, fmt.Sprintf("probe-%s-%x", runtime.GOARCH, sum.Sum(nil)[:6]), LibraryName)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, Build(ctx, path)
}
