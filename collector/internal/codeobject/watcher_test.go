package codeobject

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
	"github.com/gpuledger/gpuledger/schema"
)

func alive(schema.ProcessID) bool { return true }

// container makes the /proc/PID of a process of this user whose executable is /app.
func container(t *testing.T, pid int32, files map[string][]byte) Mapped {
	dir := t.TempDir()
	ids := func(id int) string { return strings.Repeat(fmt.Sprint("\t", id), 4) }
	write(t, dir, "status", []byte("Name:\tapp\nUid:"+ids(os.Getuid())+"\nGid:"+ids(os.Getgid())+"\nGroups:\t\n"))
	must(t, os.Symlink("/app", dir+"/exe"))
	must(t, os.Mkdir(dir+"/root", 0o755))
	for name, content := range files {
		write(t, dir, "root"+name, content)
	}
	return Mapped{ID: schema.ProcessID{PID: pid}, Dir: dir, UID: uint32(pid)}
}

func look(t *testing.T, w *Watcher, process Mapped, paths ...string) (listed []string, plugins []string) {
	t.Helper()
	process.Paths = paths
	w.See(process)
	records, err := w.Changed(time.Minute, alive)
	must(t, err)
	for _, record := range records {
		plugins = record.Plugins
		for _, b := range record.Binaries {
			listed = append(listed, fmt.Sprint(b.Path, " ", b.IsProgram, " ", b.Targets, " ", b.Problem != nil))
		}
	}
	return listed, plugins
}

func same(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLateLibrariesAreAddedAndUnloadedOnesKept(t *testing.T) {
	w := NewWatcher()
	process := container(t, 1, map[string][]byte{
		"/app":        hostELF(".hip_fatbin", plainBundle(nil, "gfx90a")),
		"/libc.so":    hostELF(".text", nil),
		"/a/late.so":  hostELF(".hip_fatbin", plainBundle(nil, "gfx942", "gfx950")),
		"/damaged.so": hostELF(".hip_fatbin", plainBundle(nil, "gfx942"))[:500],
	})
	listed, plugins := look(t, w, process, "/app", "/libc.so", "/dev/shm/ring (deleted)")
	same(t, listed, "/app true [gfx90a] false")
	if plugins != nil {
		t.Errorf("plugins %q without hipDNN", plugins)
	}
	listed, _ = look(t, w, process, "/app", "/libc.so")
	same(t, listed)
	listed, _ = look(t, w, process, "/a/late.so", "/damaged.so")
	same(t, listed, "/a/late.so false [gfx942 gfx950] false", "/app true [gfx90a] false", "/damaged.so false [] true")

	w.Resend()
	if again, _ := look(t, w, process, "/app"+Deleted); !slices.Equal(again, listed) {
		t.Errorf("resent %q", again)
	}

	_, err := w.Changed(0, func(schema.ProcessID) bool { return false })
	if must(t, err); len(w.processes) != 0 {
		t.Error("an ended process is still held")
	}
}

func TestPlugins(t *testing.T) {
	const backend = "/opt/rocm/lib/libhipdnn_backend.so.1"
	w, process := NewWatcher(), container(t, 1, nil)
	process.Env = map[string]string{"HIPDNN_PLUGIN_DIR": "../site/"}
	if _, plugins := look(t, w, process, backend); plugins == nil || len(plugins) > 0 {
		t.Errorf("the backend alone gave %#v", plugins)
	}
	look(t, w, process, backend, "/opt/rocm/lib/hipdnn_plugins/engines/libnew.so",
		"/opt/rocm/lib/hipdnn_plugins/heuristics/libh.so")
	_, plugins := look(t, w, process, backend, "/opt/rocm/site/ours.so", "/home/u/libmiopen_plugin.so.1.0",
		"/lib/librccl_plugin.so")
	same(t, plugins, "libmiopen_plugin.so", "libnew.so", "ours.so")
}

func TestAHungReadHoldsUpNoScanAndNoOtherUser(t *testing.T) {
	files := map[string][]byte{"/app": plainBundle(nil, "gfx942")}
	w, stuck, other := NewWatcher(), container(t, 1, files), container(t, 2, files)
	// Opening a FIFO blocks until it has a writer, as a dead server would.
	status, err := os.ReadFile(stuck.Dir + "/status")
	must(t, err)
	must(t, os.Remove(stuck.Dir+"/status"))
	run(t, stuck.Dir, "mkfifo", "status")

	stuck.Paths = []string{"/app"}
	w.See(stuck)
	if records, err := w.Changed(10*time.Millisecond, alive); len(records) > 0 || err != nil {
		t.Fatal(records, err)
	}
	listed, _ := look(t, w, other, "/app")
	same(t, listed, "/app true [gfx942] false")

	write(t, stuck.Dir, "status", status)
	for listed = nil; listed == nil; time.Sleep(time.Millisecond) {
		listed, _ = look(t, w, stuck)
	}
	same(t, listed, "/app true [gfx942] false")
}

func TestALongListSaysThatItIsCut(t *testing.T) {
	var paths []string
	for i := range 1000 {
		paths = append(paths, fmt.Sprint("/lib", i))
	}
	files := map[string][]byte{}
	for _, path := range paths {
		files[path] = plainBundle(nil, "gfx942")
	}
	listed, _ := look(t, NewWatcher(), container(t, 1, files), paths...)
	if len(listed) > 600 || listed[0] != "... false [] true" {
		t.Errorf("listed %d, first %q", len(listed), listed[0])
	}
}

func TestARunningProcess(t *testing.T) {
	found, _ := filepath.Glob("/usr/lib/*/librocrand.so.1")
	if len(found) == 0 {
		testenv.Missing(t, "librocrand1 is not installed")
	}
	sleeper := exec.Command("sleep", "60")
	must(t, sleeper.Start())
	defer func() { _, _ = sleeper.Process.Kill(), sleeper.Wait() }()
	listed, _ := look(t, NewWatcher(), Mapped{Dir: fmt.Sprint("/proc/", sleeper.Process.Pid)}, sleeper.Path,
		"/dev/null", found[0])
	if len(listed) != 1 || !strings.Contains(listed[0], "gfx90a:xnack+") {
		t.Errorf("listed %q", listed)
	}
}
