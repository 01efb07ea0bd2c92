package probe

import (
	"cmp"
	"encoding/csv"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// Where a container has the probe and the socket's directory. Apptainer cannot create a mount point under --writable
// or in a build, and then fails, so these are places that every image has. It runs its own copy of the actions.
// The socket's directory is mounted, and not the socket, because a collector that restarts makes a new one.
const (
	containerLibraries = "/.singularity.d/libs"
	containerSockets   = "/.singularity.d/actions"
)

// plainPath matches the paths that need no quoting in Apptainer's lists, or in its shell.
var plainPath = regexp.MustCompile(`^[\pL\pN_/.+@=-]+$`)

// forApptainer returns the variables that make Apptainer keep the probe, whatever its flags. settings are the
// probe's own, apart from its socket.
func (c Config) forApptainer(environ, settings []string) []string {
	sockets := filepath.Dir(c.Socket)
	for _, path := range []string{c.Library, sockets} {
		// Apptainer refuses to start if it cannot mount something.
		if _, err := os.Stat(path); err != nil || !plainPath.MatchString(path) {
			return nil
		}
	}
	// Apptainer reads Singularity's variables where its own are not set.
	given := func(name string) string {
		return cmp.Or(valueOf(environ, "APPTAINER"+name), valueOf(environ, "SINGULARITY"+name))
	}

	// The container gets this in place of the host's LD_PRELOAD. Apptainer expands the last item to the image's own.
	inherited := strings.Join(append(preloads(c.Library, environ)[1:], "${LD_PRELOAD}"), ":")
	mount := socketMount(sockets, given("_MOUNT"))
	variables := []string{
		"APPTAINER_CONTAINLIBS=" + lead(c.Library, ",", given("_CONTAINLIBS"), LibraryName),
		"APPTAINER_MOUNT=" + lead(mount, "\n", given("_MOUNT"), containerSockets),
		"APPTAINERENV_LD_PRELOAD=" + lead(c.libraryInContainer(), ":", cmp.Or(given("ENV_LD_PRELOAD"), inherited),
			filepath.Join(containerLibraries, LibraryName)),
		"APPTAINERENV_GPULEDGER_PROBE_SOCKET=" + filepath.Join(containerSockets, filepath.Base(c.Socket)),
	}
	for _, setting := range settings {
		variables = append(variables, "APPTAINERENV_"+setting)
	}
	return variables
}

// socketMount has as many fields as the job's own mounts. Apptainer reads them all as one CSV file.
func socketMount(dir, others string) string {
	fields := 3
	if first, err := csv.NewReader(strings.NewReader(others)).Read(); err == nil {
		fields = max(len(first), 2)
	}
	return strings.Repeat("ro,", fields-2) + "src=" + dir + ",dst=" + containerSockets
}

// libraryInContainer leads through /lib64, which only an image with glibc has. The loader of Alpine's musl then finds
// no library and goes on, where it would fail on the probe and start no program.
func (c Config) libraryInContainer() string {
	path := filepath.Join(containerLibraries, filepath.Base(c.Library))
	if runtime.GOARCH == "amd64" {
		return "/lib64/../.." + path
	}
	return path
}

// lead puts ours at the head of a list, in place of an outer run's item, which is known by its end.
func lead(ours, separator, list, outerEnd string) string {
	items := []string{ours}
	for item := range strings.SplitSeq(list, separator) {
		if item != "" && item != ours && !strings.HasSuffix(item, outerEnd) {
			items = append(items, item)
		}
	}
	return strings.Join(items, separator)
}
