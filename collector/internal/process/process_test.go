package process

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"testing"
)

// The simulated trees of the other tests are only as good as this one, which asks the real kernel.
func TestRealProcess(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("sh", "-c", `echo; read x; RANK=2 exec sh -c 'echo; read x'`)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "RANK=1", "HIP_VISIBLE_DEVICES="}
	input, err := cmd.StdinPipe()
	must(err)
	output, err := cmd.StdoutPipe()
	must(err)
	must(cmd.Start())
	root, pid, lines, images := FS("/"), int32(cmd.Process.Pid), bufio.NewScanner(output), map[string]bool{}
	for _, rank := range []string{"1", "2"} {
		lines.Scan()
		stat, err := root.Stat(pid)
		must(err)
		environment, err := root.Environment(pid, nil)
		env := environment.Allowed
		must(err)
		mappings, err := root.Mappings(pid)
		must(err)
		uid, cpus := root.Status(pid)
		if stat.Command != "sh" || int(stat.Parent) != os.Getpid() || stat.Exiting || len(env) != 2 ||
			env["RANK"] != rank ||
			len(mappings) == 0 || int(*uid) != os.Getuid() || cpus == nil {
			t.Errorf("as rank %s: %+v, %v, %d mappings, uid %d", rank, stat, env, len(mappings), *uid)
		}
		images[stat.Image] = true
		_, err = input.Write([]byte("\n"))
		must(err)
	}
	if len(images) != 2 {
		t.Error("an exec of the same program went unnoticed")
	}
	must(cmd.Wait())
	if _, err := root.Stat(pid); !errors.Is(err, ErrGone) {
		t.Errorf("after its end: %v", err)
	}
}

func TestROCmRelease(t *testing.T) {
	for path, want := range map[string]string{
		"/opt/rocm-6.0.2/lib/libhsa-runtime64.so.1.12.60002":        "6.0.2",
		"/opt/rocm/lib/libhsa-runtime64.so.1.18.71001":              "7.10.1",
		"/sw/rocm/6.2.4/lib/libamdhip64.so":                         "6.2.4",
		"/conda/lib/libamdhip64.so.6.3.42134":                       "6.3",
		"/opt/rocm/core-10.0/lib/libamdhip64.so.7.15.26333-0000000": "10.0",
		"/venv/torch/lib/libamdhip64.so":                            "",
		"/opt/rocm-6.0.2/lib/libother.so":                           "",
	} {
		got := ""
		if release := ROCmRelease([]Mapping{{Path: "/usr/bin/python3"}, {Path: path}}); release != nil {
			got = *release
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
