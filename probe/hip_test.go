package probe_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/test/probetest"
	"github.com/gpuledger/gpuledger/schema"
)

type counts = map[string]int64

func TestEveryLaunchCallIsCountedOnceAndDescribed(t *testing.T) {
	l := watch(t, "every_call", true)
	want := counts{
		"(graph launch)@4": 2, "multi-device@4": 3, "multi-device@7": 3,
		"legacy stream@4": 1, "C++ Ext@4": 1, "C++ Hcc@4": 1,
	}
	for name := range strings.FieldsSeq(`
		hipLaunchKernel hipLaunchKernel_spt hipExtLaunchKernel hipLaunchCooperativeKernel
		hipLaunchCooperativeKernel_spt hipModuleLaunchKernel hipModuleLaunchCooperativeKernel hipExtModuleLaunchKernel
		hipHccModuleLaunchKernel hipLaunchKernelExC hipDrvLaunchKernelEx hipLaunchByPtr`) {
		want[name+"@4"] = 1
	}
	equal(t, "calls", l.calls(), want)
	launches := l.launches()
	for key, calls := range want {
		equal(t, key+" launches", len(launches[key]), calls)
		for _, one := range launches[key] {
			sizes := "[[256 6 2] [64 2 1]]"
			if key == "(graph launch)@4" {
				sizes = "[[] []]"
			}
			equal(t, key+" grid and block", [][]int64{one.Grid, one.Block}, sizes)
			if one.duration+one.correction < 100_000 {
				t.Errorf("%s took %d ns, so its events were not around its kernel", key, one.duration)
			}
		}
	}
	stream := func(name string) uint64 { return *launches[name+"@4"][0].Stream }
	equal(t, "the legacy stream", stream("legacy stream"), 0)
	equal(t, "the first created stream", stream("hipLaunchKernel"), 1)
	equal(t, "the thread's own stream", stream("hipLaunchKernel_spt"), 2)
}

func TestHIPIsFoundHoweverItIsLoaded(t *testing.T) {
	l := newListener(t, false).start()
	hip := probetest.StandIn(t)
	l.run(nil, probetest.Compile(t, "loader"), hip, probetest.Compile(t, "plugin", "-shared", "-fPIC", hip))
	equal(t, "calls", l.calls(), counts{"private@4": 1, "by dlsym@4": 1, "by hipGetProcAddress@4": 1})
}

// Each check is of an order or a least time, so a slow host cannot fail it.
func TestLaunchesArePlacedOnTheWallClock(t *testing.T) {
	l := newListener(t, true).start()
	readings := strings.NewReader(l.run(nil, probetest.Job(t), "timeline"))
	jobEnded := time.Now().UnixNano()
	l.stop()
	got := l.launches()["long@4"]
	if len(got) != 4 {
		t.Fatalf("%d launches", len(got))
	}

	const maxDrift = 200_000
	for i, one := range got {
		var before, after int64
		if _, err := fmt.Fscan(readings, &before, &after); err != nil {
			t.Fatal(err)
		}
		if called := one.start - one.queued; called < before || called > after {
			t.Errorf("launch %d was called between %d and %d, but: %+v", i, before, after, one)
		}
		if one.queued < 0 || one.start+one.duration > jobEnded || one.duration+one.correction < 29.99e6 {
			t.Errorf("launch %d is outside the job, or too short: %+v", i, one)
		}
		if i > 0 && one.start < got[i-1].start+got[i-1].duration-maxDrift {
			t.Errorf("launch %d should have waited in the queue until its predecessor ended: %+v", i, got)
		}
	}
	if got[3].start-got[2].start < 75e6 {
		t.Errorf("the fourth launch should have come after a pause: %+v", got)
	}
}

// exactTimes makes the stand-in's durations those of its simulated work, whatever else the host is doing.
const exactTimes = "STANDIN_EXACT=1"

// eventNS is how long each of the stand-in's events takes.
const eventNS = 2000

func TestWhatEventsAddIsTakenOff(t *testing.T) {
	l := watch(t, "short_kernels", true, exactTimes)
	for key, ns := range (counts{"short@4": 5000, "empty@4": 0}) {
		total, launches := l.totals()[key], l.launches()[key]
		equal(t, key+" raw total", *total.TotalNS+*total.CorrectionNS, 100*(ns+eventNS))
		for _, one := range launches {
			// More is taken off if the host was so slow that the stream fell idle.
			if one.duration < 0 || one.duration > ns || one.duration+one.correction != ns+eventNS {
				t.Errorf("%s: %+v", key, one)
			}
		}
		if !slices.ContainsFunc(launches, func(one launch) bool { return one.duration == ns }) {
			t.Errorf("%s: no launch took %d ns", key, ns)
		}
	}
}

func TestSamplingKeepsToItsBudgetAndEstimatesTotals(t *testing.T) {
	t.Parallel()
	began := time.Now()
	l := watch(t, "mixed", false, exactTimes)
	// The budget is a rate, so a job that takes longer is allowed more.
	seconds := time.Since(began).Seconds()
	totals := l.totals()
	equal(t, "calls", l.calls(), counts{"hot@4": 100_000, "varied@4": 1000, "rare@4": 10})
	equal(t, "timed launches of the rare kernel", totals["rare@4"].Timed, 10)

	hot := totals["hot@4"]
	if hot.Timed < 50 || float64(hot.Timed) > 100+600*seconds {
		t.Errorf("%d launches of the hot kernel were timed in %.1f s", hot.Timed, seconds)
	}
	var weight float64
	for _, w := range hot.Weights {
		weight += float64(w)
	}
	equal(t, "calls that the histogram stands for", math.Round(weight/10), 10_000)

	// Five standard errors. Timing every other launch would be off by half.
	varied := totals["varied@4"]
	if ratio := float64(*varied.TotalNS) / 1e9; ratio < 0.85 || ratio > 1.15 {
		t.Errorf("the varied kernel is estimated at %.2f of the truth from %d launches", ratio, varied.Timed)
	}

	kept := 0
	for _, launches := range l.launches() {
		kept += len(launches)
	}
	if kept < 20 || float64(kept) > 21+2*seconds {
		t.Errorf("%d launches were kept in %.1f s", kept, seconds)
	}
}

func TestLoadingAKernelIsNoPartOfItsTime(t *testing.T) {
	launches := watch(t, "lazy", true, exactTimes).launches()["lazy@4"]
	equal(t, "launches", len(launches), 10)

	// The probe takes off up to 10 µs on an idle stream.
	const kernel, idle = 100_000, 10_000
	for i, one := range launches {
		if one.duration > kernel || one.duration < kernel-idle {
			t.Errorf("launch %d has a simulated time of %d ns; loading the kernel takes 20 ms", i, one.duration)
		}
	}
}

func TestWithAllTheTotalsAreThoseOfTheLaunches(t *testing.T) {
	t.Parallel()
	l := watch(t, "mixed", true)
	launches := l.launches()
	for key, total := range l.totals() {
		var sum int64
		want := map[int16]float32{}
		for _, one := range launches[key] {
			sum += one.duration
			want[schema.Bucket(one.duration)]++
		}
		got := map[int16]float32{}
		for i, bucket := range total.Buckets {
			got[bucket] = total.Weights[i]
		}
		equal(t, key+" timed", total.Timed, total.Calls)
		equal(t, key+" kept", len(launches[key]), total.Calls)
		equal(t, key+" total", *total.TotalNS, sum)
		equal(t, key+" histogram", got, want)
	}
}

func TestTheJobKeepsItsErrors(t *testing.T) {
	for _, release := range []string{"5", "6", "7"} {
		l := watch(t, "failures", true, "STANDIN_RELEASE="+release)
		equal(t, "calls", l.calls(), counts{"works@4": 22})
		equal(t, "timed", l.totals()["works@4"].Timed, 22)
	}
}

func TestCapturesAreLeftAlone(t *testing.T) {
	l := watch(t, "capture", true, "STANDIN_RELEASE=7")
	equal(t, "calls", l.calls(), counts{"before@4": 1, "beside@4": 3, "null stream@4": 2, "(graph launch)@4": 2})
	if graph := l.totals()["(graph launch)@4"]; *graph.TotalNS+*graph.CorrectionNS < 2*500_000 {
		t.Errorf("two graphs of five kernels took %d ns", *graph.TotalNS)
	}
}

func TestReusedHandlesAndDeviceReset(t *testing.T) {
	l := watch(t, "reuse", true)
	equal(t, "calls", l.calls(), counts{"first@4": 2, "second@7": 3, "second@4": 2})
	if launches := l.launches(); *launches["first@4"][0].Stream == *launches["second@7"][0].Stream {
		t.Error("two streams at one address have one number")
	}
}

func TestThreadsAreCountedExactly(t *testing.T) {
	equal(t, "calls", watch(t, "threads", false).calls(), counts{"shared@4": 80_000, "shared@7": 80_000})
}

func TestTooManyKernelsShareACounter(t *testing.T) {
	calls := watch(t, "names", false).calls()
	var sum int64
	for _, n := range calls {
		sum += n
	}
	equal(t, "all calls", sum, 10_002)
	equal(t, "a name that is cut", calls[strings.Repeat("x", 16<<10)+"@4"], 1)
	equal(t, "a name that is not UTF-8", calls["bad \xff byte@4"], 1)
	equal(t, "the rest", calls["(other kernels)@4"], 10_002-7936)
}

func TestTheEnvironmentIsThatOfTheRuntimesStart(t *testing.T) {
	for devices, nodes := range map[string][]int32{"0000:0b:00.0,0000:99:00.0,0000:0a:00.0": {7, -1, 4}, "": {}} {
		l := watch(t, "environment", false, "HIP_VISIBLE_DEVICES=0,1", "STANDIN_DEVICES="+devices)
		got := l.Runtimes[len(l.Runtimes)-1]
		equal(t, "environment", got.Env, "map[HIP_VISIBLE_DEVICES:1]")
		if got.NodeIDs == nil || !slices.Equal(got.NodeIDs, nodes) {
			t.Errorf("nodes are %#v, want %v", got.NodeIDs, nodes)
		}
	}
}

func TestStreamMasks(t *testing.T) {
	l := watch(t, "masks", false)
	if len(l.Masks) != 2 {
		t.Fatalf("masks: %+v", l.Masks)
	}
	made, refused := l.Masks[0], l.Masks[1]
	equal(t, "words", made.Words, []uint32{0xff, 0x80000001})
	equal(t, "node", *made.NodeID, 7)
	equal(t, "stream", *made.Stream, *l.launches()["masked@7"][0].Stream)
	equal(t, "refused mask", []any{refused.Number, refused.Stream}, "[1 <nil>]")
}

func TestLaunchesAreAttributedToEngines(t *testing.T) {
	l := watch(t, "engines", false)
	equal(t, "calls", l.calls(), counts{"conv@4/-5": 60, "conv@7/6": 2, "conv@7/0": 2, "conv@7": 1})
	executions := counts{}
	for _, use := range l.Engines {
		executions[label(nil, 0, &use.NodeID, &use.EngineID)] = use.Executions
	}
	equal(t, "executions", executions, counts{"@4/-5": 30, "@7/6": 1, "@7/0": 1})
}
