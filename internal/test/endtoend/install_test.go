package endtoend

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// goTool is a shell with the user's own Go caches, so that little is compiled again.
func (s shell) goTool() shell {
	s.env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=-trimpath")
	return s
}

// runsTheDemo checks an installed program in a home that knows no other.
func runsTheDemo(s shell, binary string) shell {
	s.symlink(binary, "bin/gpuledger")
	s.start("gpuledger", "demo", "--no-history").await("simulated")
	s.fails("for the demo that is running: export GPULEDGER_DATA=", "gpuledger", "status")
	if _, err := os.Stat(s.path(dataDir)); err == nil {
		s.Error("the demo wrote to the directory for real data")
	}
	s = s.with("GPULEDGER_DATA=" + s.path(dataDir+"-demo"))
	s.eventuallyAnswers("SELECT count(*) > 0 FROM job_visibility WHERE hidden_by IS NOT NULL", "true")
	s.Run("capture", func(t *testing.T) {
		s := s.in(t)
		s.run("gpuledger", "collect", "--once", "--root", stacktest.Unpack(t, "mi210"), "--host", "capture")
		s.eventuallyAnswers("SELECT DISTINCT name FROM agents WHERE host = 'capture' AND type = 'GPU'", "gfx90a")
	})
	return s
}

func TestPackages(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for _, program := range []string{"nfpm", "dpkg-deb", "rpm", "cc", "aarch64-linux-gnu-gcc", "qemu-aarch64"} {
		testenv.Program(t, program)
	}
	s.goTool().with("VERSION=v1.2.3", "QUICK=1").run(s.repository("scripts/dist"), s.path("dist"))
	s.run("sh", "-c", "cd dist && sha256sum --check SHA256SUMS")
	list := func(pattern string, lister ...string) string {
		found, _ := filepath.Glob(s.path("dist/" + pattern))
		return s.run(append(lister, found...)...)
	}
	for kind, listing := range map[string]string{
		"tarball": list("gpuledger-1.2.3-linux-amd64.tar.gz", "tar", "-tf"),
		"deb":     list("gpuledger_1.2.3_amd64.deb", "sh", "-c", `dpkg-deb --vextract "$0" deb`),
		"rpm":     list("gpuledger-1.2.3-1.x86_64.rpm", "rpm", "--dbpath", s.path("rpm"), "-qlp"),
	} {
		for _, file := range []string{
			"bin/gpuledger",
			"bin/gpuledger-collect",
			"lib/gpuledger/libgpuledger-probe.so",
			"etc/gpuledger/gpuledger.yaml",
			"etc/gpuledger/nats.conf",
			"system/gpuledger-collect.service",
			"system/gpuledger-.service.d/10-common.conf",
			"completions/gpuledger",
			"/_gpuledger",
			"gpuledger.fish",
			"docs/deployment.md",
			"LICENSE",
			"alerts.yml",
			"findings.yml",
			"mail-prog",
			"json/capacity.json",
			"man/man1/gpuledger-check.1.gz",
			"helm/gpuledger/files/alerts.yml",
		} {
			if !strings.Contains(listing, file+"\n") {
				t.Errorf("the %s lacks %s", kind, file)
			}
		}
	}
	kept := list("*_amd64.deb", "sh", "-c", `dpkg-deb --info "$0" conffiles`)
	if !strings.Contains(kept, "/etc/gpuledger/gpuledger.yaml") {
		t.Errorf("an upgrade would replace the site's settings: %s", kept)
	}

	checkPackagedLinks(s, s.path("deb/usr/share/doc/gpuledger"))
	checkARM(s)

	s = s.with("GPULEDGER_CONFIG=" + s.path("deb/etc/gpuledger/gpuledger.yaml"))
	s = runsTheDemo(s, s.path("deb/usr/bin/gpuledger"))
	if version := s.run("gpuledger", "version"); !strings.HasPrefix(version, "gpuledger v1.2.3, built with go") {
		t.Errorf("the version is %s", version)
	}
	collector := s.path("deb/usr/bin/gpuledger-collect")
	if version := s.run(collector, "--version"); version != "gpuledger-collect version v1.2.3\n" {
		t.Errorf("the collector's version is %s", version)
	}
	// The settings of other commands are no error to it, and a mistyped one is.
	s.with("GPULEDGER_DATABASE_URL=postgres:///db").fails("name the broker with --nats-url", collector)
	s.with("GPULEDGER_NATS_ULR=x").fails("did you mean GPULEDGER_NATS_URL", collector)
	maps := s.with("CC=false").run("gpuledger", "run", "--", "cat", "/proc/self/maps")
	if !strings.Contains(maps, s.path("deb/usr/lib/gpuledger/")) {
		t.Errorf("a job lacks the package's probe:\n%s", maps)
	}
}

var localLink = regexp.MustCompile(`\]\(([^)#:\s]+)[)#]`)

func checkPackagedLinks(s shell, dir string) {
	top, _ := filepath.Glob(dir + "/*.md")
	pages, _ := filepath.Glob(dir + "/docs/*.md")
	for _, page := range append(top, pages...) {
		for _, link := range localLink.FindAllStringSubmatch(s.read(page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				s.Errorf("in the package, %s links to %s", filepath.Base(page), link[1])
			}
		}
	}
}

// checkARM runs that tarball's program and loads its probe, under emulation.
func checkARM(s shell) {
	s.run("sh", "-c", "ls dist/*_arm64.deb dist/*.aarch64.rpm && mkdir arm && "+
		"tar -xf dist/*-arm64.tar.gz -C arm --strip-components 1")
	s.says("qemu-aarch64 arm/bin/gpuledger capture --root "+s.node("arm-node"), "the same agents")

	source := s.write("loads.c", "#define _GNU_SOURCE\n#include <dlfcn.h>\n"+
		`int main(void) { return !dlopen("libgpuledger-probe.so", RTLD_NOW | RTLD_NOLOAD) || `+
		`!dlsym(RTLD_DEFAULT, "puts"); }`)
	s.run("aarch64-linux-gnu-gcc", "-Wall", "-Wextra", "-Werror", "-o", "loads", source)
	s.run("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", "LD_LIBRARY_PATH="+s.path("arm/lib/gpuledger"),
		"-E", "LD_PRELOAD=libgpuledger-probe.so", "./loads")
}

func TestGoInstallFromGit(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	const module = "github.com/gpuledger/gpuledger"
	// The commit is of the files as they are now. Its fixed date lets the build cache serve an unchanged tree.
	tools := s.goTool().with("GIT_DIR="+s.path("origin"), "GIT_CONFIG_GLOBAL="+os.DevNull,
		"GIT_AUTHOR_DATE=2026-01-01T00:00Z", "GIT_COMMITTER_DATE=2026-01-01T00:00Z")
	git := []string{
		testenv.Program(t, "git"),
		"-c", "user.name=test", "-c", "user.email=test@localhost", "--work-tree", s.repository(""),
	}
	tools.run("git", "init", "--bare", "--initial-branch", "main")
	tools.run(append(git, "add", "--all")...)
	tools.run(append(git, "commit", "--message", "Test")...)
	commit := tools.run("git", "rev-parse", "HEAD")[:12]

	redirect := fmt.Sprintf("[url \"file://%s\"]\ninsteadOf = https://%s\n", s.path("origin"), module)
	tools = s.goTool().with("GOBIN="+s.path("go"), "GOPRIVATE=github.com/gpuledger",
		"GOFLAGS=-trimpath -modcacherw", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_GLOBAL="+s.write("gitconfig", redirect))
	cache := strings.TrimSpace(tools.run("go", "env", "GOMODCACHE"))
	t.Cleanup(func() { // the module cache is the user's, and should not keep a commit that exists nowhere
		for _, pattern := range []string{
			module + "@*" + commit,
			"cache/download/" + module + "/@v/*" + commit + "*",
			fmt.Sprintf("cache/vcs/%x*", sha256.Sum256([]byte("git3:https://"+module))),
		} {
			left, _ := filepath.Glob(filepath.Join(cache, pattern))
			for _, path := range left {
				s.must(os.RemoveAll(path))
			}
		}
	})
	tools.run("go", "install", "-ldflags=-s -w", module+"/cmd/gpuledger@"+commit)

	s = runsTheDemo(s, s.path("go/gpuledger"))
	if version := s.run("gpuledger", "version"); !strings.Contains(version, commit) {
		t.Errorf("the version of commit %s is %s", commit, version)
	}
}

func TestTheTaskPrologProbesItsPartitions(t *testing.T) {
	s := newShell(t)
	probe := s.write("libgpuledger-probe.so", "")
	shipped := s.read(s.repository("deploy/slurm/task-prolog"))
	places := strings.NewReplacer("/usr/lib/gpuledger", s.path("package"), "/usr/local/lib/gpuledger", s.home)
	prolog := s.write("task-prolog", places.Replace(shipped))
	const sanitizer = "\nexport ASAN_OPTIONS=verify_asan_link_order=0\n"
	for env, want := range map[string]string{
		"SLURM_JOB_PARTITION=gpu":                       "export LD_PRELOAD=" + probe + sanitizer,
		"SLURM_JOB_PARTITION=gpu-debug LD_PRELOAD=a.so": "export LD_PRELOAD=" + probe + ":a.so" + sanitizer,
		"SLURM_JOB_PARTITION=gpu LD_PRELOAD=" + probe:   "",
		"SLURM_JOB_PARTITION=gpu NO_GPULEDGER_PROBE=1":  "",
		"SLURM_JOB_PARTITION=debug":                     "",
	} {
		if got := s.with(strings.Fields(env)...).run("sh", prolog); got != want {
			t.Errorf("%s: got %q", env, got)
		}
	}

	s = s.with("SLURM_JOB_PARTITION=gpu")
	s.must(os.Remove(probe))
	s.says("sh "+prolog, "print gpuledger: this node has no probe")
	packaged := s.write("package/libgpuledger-probe.so", "")
	s.says("sh "+prolog, "export LD_PRELOAD="+packaged)
}
