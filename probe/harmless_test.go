package probe_test

import (
	"debug/elf"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/probetest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
	"github.com/gpuledger/gpuledger/schema"
)

const steady = "_Z6steadyPfi@4"

func TestTheProbeLinksOnlyTheCLibrary(t *testing.T) {
	file, err := elf.Open(probetest.Library(t))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	needed, _ := file.ImportedLibraries()
	glibc := []string{"libc.so.6", "libdl.so.2", "libpthread.so.0", "ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"}
	for _, library := range needed {
		if !slices.Contains(glibc, library) {
			t.Errorf("it needs %s", library)
		}
	}
}

func TestTheProbeWorksUnderGlibc217(t *testing.T) {
	root := os.Getenv("GPULEDGER_TEST_SYSROOT")
	if root == "" {
		testenv.Missing(t, "GPULEDGER_TEST_SYSROOT does not name the sysroot of conda-forge's sysroot_linux-64 2.17")
	}
	old := []string{"--sysroot=" + root, "-B" + root + "/usr/lib64", "-L" + root + "/usr/lib64"}
	hip := probetest.Compile(t, "standin_hip", append(old, "-shared", "-fPIC")...)
	program := probetest.Compile(t, "graphs", append(old, hip)...)

	l := newListener(t, false).start()
	l.run([]string{"LD_BIND_NOW=1", "LD_LIBRARY_PATH=" + root + "/lib64"},
		root+"/lib64/ld-linux-x86-64.so.2", program, "captured")
	equal(t, "replays", l.replays(), wantedReplays["captured"])
}

func TestAProgramWithoutAGPUStartsNoSession(t *testing.T) {
	l := newListener(t, false).start()
	equal(t, "output", l.run(nil, "sh", "-c", "ls /proc/$$/task | wc -l"), "1\n")
	l.stop()
	equal(t, "connections", len(l.conns), 0)
}

func TestNoCollector(t *testing.T) {
	equal(t, "output", newListener(t, true).run(nil, probetest.Job(t), "flood"), "")
}

func TestACollectorThatNeverReads(t *testing.T) {
	t.Parallel()
	l := newListener(t, true)
	l.bind()
	cmd := l.command(nil, probetest.Job(t), "paced_flood")
	if err := cmd.Run(); err != nil {
		t.Fatal(err, cmd.Stderr)
	}
}

func TestEveryLaunchOfAFloodIsKeptOrCountedAsDropped(t *testing.T) {
	t.Parallel()
	l := watch(t, "flood", true)
	total := l.totals()["flood@4"]
	session := l.Sessions[0]
	equal(t, "calls", total.Calls, 300_000)
	equal(t, "timed and lost", total.Timed+session.LostTimings, total.Calls)
	equal(t, "kept and dropped", int64(len(l.launches()["flood@4"]))+session.DroppedLaunches, total.Timed)
}

func TestACollectorThatStartsLateMissesNoCount(t *testing.T) {
	l := newListener(t, true)
	_, resume := l.paused("twice")
	l.start()
	equal(t, "exit status", resume(), 0)
	l.stop()
	equal(t, "calls", l.calls(), counts{steady: 200})
	equal(t, "kept and dropped", int64(len(l.launches()[steady]))+l.Sessions[0].DroppedLaunches, 200)
}

func TestARestartedCollectorIsToldEverythingAgain(t *testing.T) {
	t.Parallel()
	first := newListener(t, false).start()
	_, resume := first.paused("twice")
	first.awaitSteadyCalls()
	first.stop()
	second := (&listener{t: t, config: first.config, agents: twoGPUs}).start()
	second.awaitSteadyCalls()
	equal(t, "exit status", resume(), 0)
	second.stop()
	equal(t, "calls", second.calls(), counts{steady: 200})
	equal(t, "session", second.Sessions[0].Session, first.Sessions[0].Session)
	equal(t, "finished", []bool{first.Sessions[0].Finished, second.Sessions[0].Finished}, "[false true]")
	equal(t, "nodes", second.Runtimes[0].NodeIDs, "[4 7]")
}

func TestAJobThatClosesTheSocketKeepsItsFiles(t *testing.T) {
	t.Parallel()
	l := newListener(t, true).start()
	_, resume := l.paused("closes")
	l.awaitSteadyCalls()
	equal(t, "exit status", resume(), 0)
	equal(t, "calls", l.calls(), counts{steady: 200})
}

func TestALimitOnFileSizesDoesNotKillTheJob(t *testing.T) {
	l := newListener(t, false).start()
	l.run(nil, "sh", "-c", `ulimit -f 8; exec "$0" steady`, probetest.Job(t))
	equal(t, "calls", l.calls(), counts{steady: 100})
}

func TestForkedChildrenCountOnlyTheirOwn(t *testing.T) {
	equal(t, "calls", watch(t, "forks", true).calls(), counts{"parent@4": 100, "early child@4": 3})
}

func TestExecEndsOneSessionAndStartsAnother(t *testing.T) {
	l := watch(t, "execs", false)
	equal(t, "calls", l.calls(), counts{"before exec@4": 8, steady: 100})
	equal(t, "sessions", len(l.Sessions), 2)
}

func TestExitDoesNotWaitForKernels(t *testing.T) {
	l := newListener(t, false).start()
	cmd := l.command(nil, probetest.Job(t), "exits_busy")
	_ = cmd.Run()
	l.stop()
	equal(t, "exit status and output", []any{cmd.ProcessState.ExitCode(), cmd.Stderr}, "[7 ]")
	equal(t, "calls", l.calls(), counts{"unfinished@4": 1, "in an exit handler@4": 2})
	equal(t, "total of an untimed kernel", l.totals()["unfinished@4"].TotalNS, "<nil>")
	session := l.Sessions[0]
	equal(t, "session", session, schema.ProbeSession{Session: session.Session, Finished: true, LostTimings: 1})
}

func TestAJobEndsWithItsLastThread(t *testing.T) {
	t.Parallel()
	l := watch(t, "main_ends_first", false)
	equal(t, "calls", l.calls(), counts{steady: 200, "in an exit handler@4": 2})
	equal(t, "sessions and finished", []any{len(l.Sessions), l.Sessions[0].Finished}, "[1 true]")
}

func TestAddressSanitizerWorksBehindTheProbe(t *testing.T) {
	t.Parallel()
	// Some kernels load a position-independent program where older sanitizers keep their heap.
	flags := []string{"-fsanitize=address", "-no-pie", probetest.StandIn(t)}
	plain := probetest.Compile(t, "sanitized", flags...)
	withOptions := probetest.Compile(t, "sanitized", append(flags, "-DOWN_OPTIONS")...)
	for name, argv := range map[string][]string{
		"as run starts it":            {plain},
		"with its variable replaced":  {"env", "ASAN_OPTIONS=detect_leaks=0", plain},
		"with options in the program": {withOptions},
	} {
		t.Run(name, func(t *testing.T) {
			l := newListener(t, false).start()
			healthy := l.command(nil, argv...)
			if err := healthy.Run(); err != nil {
				t.Fatal(err, healthy.Stderr)
			}
			equal(t, "calls", l.calls(), counts{"sanitized@4": 3})

			faulty := l.command(nil, append(argv, "faulty")...)
			if err := faulty.Run(); err == nil || !strings.Contains(fmt.Sprint(faulty.Stderr), "heap-use-after-free") {
				t.Errorf("the sanitizer found nothing: %v\n%s", err, faulty.Stderr)
			}
		})
	}
}

func TestSignalsAreTheJobs(t *testing.T) {
	l := newListener(t, false).start()
	job, resume := l.paused("signals")
	_ = job.Signal(syscall.SIGTERM)
	equal(t, "exit status", resume(), int(syscall.SIGTERM))
	equal(t, "calls", l.calls(), counts{steady: 100})
}
