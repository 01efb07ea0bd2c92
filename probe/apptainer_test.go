package probe_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/probetest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// buildImage makes a sandbox image that holds busybox, and programs with their libraries at their paths on the host.
func buildImage(t *testing.T, programs ...string) string {
	const script = `set -e; root=$1; image=$2; shift 2
		mkdir -p $root/bin $root/etc; touch $root/etc/passwd $root/etc/group
		cp "$(command -v busybox)" $root/bin; ln -s busybox $root/bin/sh
		for file in "$@" $(ldd "$@" 2>/dev/null | grep -o '/[^ :]*'); do cp -L --parents $file $root; done
		apptainer --silent build --sandbox $image $root`
	dir := t.TempDir()
	image := filepath.Join(dir, "image")
	build := exec.Command("sh", append([]string{"-c", script, "sh", filepath.Join(dir, "root"), image}, programs...)...)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return image
}

func TestApptainerKeepsTheProbe(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "apptainer")
	testenv.Program(t, "busybox")
	job := probetest.Job(t)
	// The probe is named only for the libraries that it needs.
	image := buildImage(t, job, probetest.Library(t))
	if err := os.Remove(filepath.Join(image, probetest.Library(t))); err != nil {
		t.Fatal(err)
	}
	// The host's temporary directory holds the probe, so it stays out.
	apptainer := func(action string, more ...string) []string {
		return slices.Concat([]string{"apptainer", "--silent", action, "--userns", "--no-mount", "tmp,cwd,home"}, more)
	}

	for _, flag := range []string{"--rocm=false", "--rocm", "--cleanenv", "--containall", "--writable"} {
		l := newListener(t, true).start()
		l.run(nil, apptainer("exec", flag, image, job, "steady")...)
		equal(t, flag, []any{l.calls(), len(l.launches()[steady])}, []any{counts{steady: 100}, 100})
	}

	t.Run("and what else is preloaded or mounted", func(t *testing.T) {
		l := newListener(t, false).start()
		show := apptainer("exec", image, "sh", "-c", "echo ${LD_PRELOAD#*probe.so}; test -d /mnt/bin && echo mounted")
		env := []string{"LD_PRELOAD=libdl.so.2", "SINGULARITY_MOUNT=type=bind,src=/usr,dst=/mnt,ro"}
		equal(t, "from the host", l.run(env, show...), ":libdl.so.2:\nmounted\n")

		own := filepath.Join(image, ".singularity.d/env/91-own.sh")
		if err := os.WriteFile(own, []byte("export LD_PRELOAD=libpthread.so.0"), 0o755); err != nil {
			t.Fatal(err)
		}
		equal(t, "from the image", l.run(env, show...), ":libdl.so.2:libpthread.so.0\nmounted\n")
	})

	t.Run("when the collector restarts", func(t *testing.T) {
		first := newListener(t, false).start()
		_, resume := first.pausedCommand(apptainer("exec", image, job, "twice")...)
		first.awaitSteadyCalls()
		first.stop()
		second := (&listener{t: t, config: first.config, agents: twoGPUs}).start()
		equal(t, "exit status", resume(), 0)
		equal(t, "calls", second.calls(), counts{steady: 200})
	})

	t.Run("but not in an image with musl", func(t *testing.T) {
		program := filepath.Join(t.TempDir(), "program")
		compile := exec.Command(testenv.Program(t, "musl-gcc"), "-xc", "-", "-o", program)
		compile.Stdin = strings.NewReader(`int puts(const char *); int main(void) { puts("ran"); }`)
		if output, err := compile.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		loader, _ := filepath.Glob("/lib/ld-musl-*.so.1")
		alpine := buildImage(t)
		copyIn := exec.Command("cp", "-L", "--parents", program, loader[0], alpine)
		if err := copyIn.Run(); err != nil {
			t.Fatal(err)
		}
		equal(t, "output", newListener(t, false).start().run(nil, apptainer("exec", alpine, program)...), "ran\n")
	})
}

func TestARunInsideAnotherSetsTheSameVariables(t *testing.T) {
	config := newListener(t, false).config
	outer, _ := config.Environment([]string{"APPTAINER_CONTAINLIBS=/a.so", "APPTAINERENV_LD_PRELOAD=/b.so"})
	inner, _ := config.Environment(outer)
	isSanitizers := func(entry string) bool { return strings.HasPrefix(entry, "ASAN") }
	equal(t, "variables", slices.DeleteFunc(inner, isSanitizers), slices.DeleteFunc(outer, isSanitizers))
	if all := fmt.Sprint(inner); !strings.Contains(all, ".so,/a.so") || !strings.Contains(all, ".so:/b.so") {
		t.Errorf("the job's own settings are gone: %s", all)
	}
}
