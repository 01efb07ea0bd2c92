package probe_test

import (
	"maps"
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
	want := counts{"(graph launch)@4": 2, "multi-device@4": 3, "multi-device@7": 3, "legacy stream@4": 1, "C++ Ext@4": 1, "C++ Hcc@4": 1}
	for name := range strings.FieldsSeq(`hipLaunchKernel hipLaunchKernel_spt hipExtLaunchKernel hipLaunchCooperativeKernel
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
			if one.duration < 90_000 {
				t.Errorf("%s took %d ns, so its events were not around its kernel", key, one.duration)
			}
		}
	}
	stream := func(name string) uint64 { return *launches[name+"@4"][0].Stream }
	equal(t, "streams", []uint64{stream("legacy stream"), stream("hipLaunchKernel"), stream("hipLaunchKernel_spt")}, "[0 1 2]")
}

func TestHIPIsFoundHoweverItIsLoaded(t *testing.T) {
	l, hip := newListener(t, false).start(), probetest.StandIn(t)
	l.run(nil, probetest.Compile(t, "loader"), hip, probetest.Compile(t, "plugin", "-shared", "-fPIC", hip))
	equal(t, "calls", l.calls(), counts{"private@4": 1, "by dlsym@4": 1, "by hipGetProcAddress@4": 1})
}

func TestLaunchesArePlacedOnTheWallClock(t *testing.T) {
	before := time.Now().UnixNano()
	got := watch(t, "timeline", true).launches()["long@4"]
	if len(got) != 4 {
		t.Fatalf("%d launches", len(got))
	}
	for i, one := range got {
		if one.start-one.queued < before || one.start+one.duration > time.Now().UnixNano() || one.duration < 29.99e6 {
			t.Errorf("launch %d is outside the job, or too short: %+v", i, one)
		}
		if i > 0 && one.start < got[i-1].start+got[i-1].duration-200_000 {
			t.Errorf("launch %d starts before its predecessor ends: %+v", i, got)
		}
	}
	if got[2].queued < 20e6 || got[3].start-got[2].start < 75e6 {
		t.Errorf("the third launch should have waited in the queue, and the fourth come after a pause: %+v", got)
	}
}

func TestSamplingKeepsToItsBudgetAndEstimatesTotals(t *testing.T) {
	t.Parallel()
	began := time.Now()
	l := watch(t, "mixed", false)
	seconds, totals := time.Since(began).Seconds(), l.totals()
	equal(t, "calls", l.calls(), counts{"hot@4": 100_000, "varied@4": 1000, "rare@4": 10, "lazy@4": 10})
	equal(t, "timed launches of the rare kernel", totals["rare@4"].Timed, 10)
	if timed := totals["hot@4"].Timed; timed < 50 || float64(timed) > 100+600*seconds {
		t.Errorf("%d launches of the hot kernel were timed in %.1f s", timed, seconds)
	}
	// Five standard errors. Timing every other launch would be off by half.
	if ratio := float64(*totals["varied@4"].TotalNS) / 1e9; ratio < 0.85 || ratio > 1.15 {
		t.Errorf("the varied kernel is estimated at %.2f of the truth from %d launches", ratio, totals["varied@4"].Timed)
	}
	if total := *totals["lazy@4"].TotalNS; total > 15e6 {
		t.Errorf("the lazy kernel took %d ns, which includes the 20 ms of loading it", total)
	}
	hot := totals["hot@4"]
	var weight float64
	for _, w := range hot.Weights {
		weight += float64(w)
	}
	equal(t, "calls that the histogram stands for", math.Round(weight/10), 10_000)
	if kept := len(slices.Concat(slices.Collect(maps.Values(l.launches()))...)); kept < 20 || float64(kept) > 21+2*seconds {
		t.Errorf("%d launches were kept in %.1f s", kept, seconds)
	}
}

func TestWithAllTheTotalsAreThoseOfTheLaunches(t *testing.T) {
	t.Parallel()
	l := watch(t, "mixed", true)
	launches := l.launches()
	for key, total := range l.totals() {
		var sum int64
		want, got := map[int16]float32{}, map[int16]float32{}
		for _, one := range launches[key] {
			sum += one.duration
			want[schema.Bucket(one.duration)]++
		}
		for i, bucket := range total.Buckets {
			got[bucket] = total.Weights[i]
		}
		equal(t, key+" timed, kept and total", []int64{total.Timed, int64(len(launches[key])), *total.TotalNS}, []int64{total.Calls, total.Calls, sum})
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
	if graph := l.totals()["(graph launch)@4"]; *graph.TotalNS < 2*490_000 {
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
	equal(t, "odd names and the rest", []int64{calls[strings.Repeat("x", 16<<10)+"@4"], calls["bad \xff byte@4"], calls["(other kernels)@4"]}, []int64{1, 1, 10_002 - 7936})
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
	equal(t, "mask", []any{made.Words, *made.NodeID, *made.Stream}, []any{[]uint32{0xff, 0x80000001}, 7, *l.launches()["masked@7"][0].Stream})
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
