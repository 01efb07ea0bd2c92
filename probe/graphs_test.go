package probe_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/test/probetest"
)

func graphsProgram(t testing.TB) string { return probetest.Compile(t, "graphs", probetest.StandIn(t)) }

// watchGraphs runs one of graphs.c's scenarios, and returns how often each kernel truly ran.
func watchGraphs(t testing.TB, program, scenario string, env ...string) (*listener, counts) {
	l := newListener(t, true).start()
	truth := counts{}
	for line := range strings.Lines(l.run(env, program, scenario)) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), "=")
		if runs, _ := strconv.ParseInt(text, 10, 64); runs > 0 {
			truth[name] = runs
		}
	}
	l.stop()
	return l, truth
}

// runs adds up each kernel's launches and its runs inside graphs, on all devices.
func (l *listener) runs() counts {
	runs := counts{}
	names := l.names()
	for _, total := range l.totals() {
		if name := names[total.Kernel]; !strings.HasPrefix(name, "(graph") {
			runs[name] += total.Calls + total.GraphCalls
		}
	}
	return runs
}

// replays lists the graphs that ran, each as its calls and what it holds.
func (l *listener) replays() (list []string) {
	names := l.names()
	contents := map[int64]string{}
	for _, graph := range l.Graphs {
		var held []string
		for i, kernel := range graph.Kernels {
			held = append(held, slices.Repeat([]string{names[kernel]}, int(graph.Times[i]))...)
		}
		slices.Sort(held)
		contents[graph.Key()] = strings.Join(held, "+")
	}
	for _, total := range l.totals() {
		if held, isGraph := contents[total.Kernel]; isGraph {
			list = append(list, fmt.Sprint(total.Calls, "×", held))
		}
	}
	slices.Sort(list)
	return list
}

// The replays of the scenarios that also run on a real GPU.
var wantedReplays = map[string]string{
	"captured": "[15×a+a+a+b+b 4×c]",
	"updated":  "[1×a+b+c 2×b+c+module d 3×b+c+module d 4×a+a+module d 5×a+a 6×b+b 7×b+b+c]",
}

func checkGraphs(t testing.TB, program string, wanted map[string]string, env ...string) {
	for scenario, want := range wanted {
		l, truth := watchGraphs(t, program, scenario, env...)
		equal(t, scenario+": runs", l.runs(), truth)
		equal(t, scenario+": replays", l.replays(), want)
	}
}

func TestTheKernelsOfGraphsAreCountedExactly(t *testing.T) {
	wanted := maps.Clone(wantedReplays)
	wanted["newer_calls"] = "[1×a+a+module d 1×a+a+module d]"
	checkGraphs(t, graphsProgram(t), wanted)
}

func TestAGraphIsTimedAndItsKernelsAreNot(t *testing.T) {
	l, _ := watchGraphs(t, graphsProgram(t), "captured", exactTimes)
	totals := l.totals()
	// The name is fixed here, as reports compare runs of different releases by it.
	graph, found := totals["(graph 70a108b58d92 of 5 kernels)@4"]
	if !found {
		t.Fatal(l.calls())
	}
	equal(t, "calls and timed", []int64{graph.Calls, graph.Timed}, "[15 15]")
	equal(t, "raw time", *graph.TotalNS+*graph.CorrectionNS, 15*(5*20_000+eventNS))

	a, b := totals["a@4"], totals["b@4"]
	equal(t, "a kernel that was also launched", []int64{a.Calls, a.GraphCalls, *a.TotalNS + *a.CorrectionNS},
		[]int64{1, 45, 20_000 + eventNS})
	equal(t, "a kernel that only ran in graphs", []any{b.Calls, b.GraphCalls, b.TotalNS}, "[0 30 <nil>]")
}

func TestAGraphsKernelsCountOnTheGPUThatReplaysIt(t *testing.T) {
	l, _ := watchGraphs(t, graphsProgram(t), "newer_calls")
	equal(t, "runs", []int64{l.totals()["a@4"].GraphCalls, l.totals()["a@7"].GraphCalls}, "[2 2]")
}

func TestARefusedUpdateLeavesAGraphUnknown(t *testing.T) {
	for _, release := range []string{"6", "7"} {
		l, _ := watchGraphs(t, graphsProgram(t), "refused", "STANDIN_RELEASE="+release)
		equal(t, "replays", l.replays(), "[5×a+b]")
		equal(t, "replays of unknown kernels", l.calls()["(graph launch)@4"], 2)
	}
}

func TestAGraphThatChangesAtEveryStepIsStillCounted(t *testing.T) {
	t.Parallel()
	l, truth := watchGraphs(t, graphsProgram(t), "growing")
	equal(t, "runs", l.runs(), truth)
	equal(t, "graphs", len(l.Graphs), 2048+1)
}

func TestJobsThatRunOnlyGraphs(t *testing.T) {
	p := newPipeline(t, true)
	p.collect()
	serve := func(job, scenario string, kernelNS ...int) {
		for rank, ns := range kernelNS {
			device := fmt.Sprintf("STANDIN_DEVICES=0000:05:00.%d", rank)
			env := []string{device, exactTimes, "TEST_JOB=" + job, fmt.Sprint("RANK=", rank)}
			p.run(env, graphsProgram(t), scenario, fmt.Sprint(ns))
		}
	}
	serve("even", "serving", 2e5, 2e5, 2e5, 2e5)
	serve("uneven", "serving", 2e5, 2e5, 4e5, 2e5)
	serve("together", "serving_together", 2e5, 2e5, 2e5, 2e5)
	p.Eventually("SELECT count(*) FROM probe_sessions WHERE finished", "12")
	p.Wait()

	p.Expect(`SELECT regexp_replace(kernel, '[0-9a-f]{12}', 'X'), calls, graph_calls, total_ns IS NULL, share
		FROM job_kernels WHERE job_id = 'even' ORDER BY graph_calls`,
		"(graph X of 5 kernels)|160|0|f|1", "b|0|320|t|NULL", "a|0|480|t|NULL")
	p.Expect(`SELECT g.kernel, times FROM job_kernels k JOIN graph_kernels g ON g.graph = k.kernel
		WHERE job_id = 'even' ORDER BY 1`, "a|3", "b|2")
	p.Eventually("SELECT job_id, evidence ~ 'rank 2. took 2.0' FROM job_findings WHERE code = 'STRAGGLER'", "uneven|t")
	// A graph with a collective takes as long on every GPU, so it is no evidence that they kept up.
	p.Expect("SELECT job_id, count(*) FROM gpu_pace JOIN jobs USING (job_key) GROUP BY 1 ORDER BY 1",
		"even|4", "uneven|4")

	job := func(id string) report.Job {
		found, err := report.Find(t.Context(), p.Admin, id, "")
		p.Must(err)
		return found
	}
	whole, err := report.Load(t.Context(), p.Admin, job("even"))
	p.Must(err)
	equal(t, "timed rows of the report", []any{len(whole.Kernels), whole.Kernels[0].Calls}, "[1 160]")
	equal(t, "its kernels in graphs", []any{*whole.GraphKernels[0].Name, whole.GraphKernels[0].Runs}, "[a 480]")

	compared, err := report.Compare(t.Context(), p.Admin, job("uneven"), job("even"))
	p.Must(err)
	equal(t, "changes", []any{len(compared.Kernels), math.Abs(*compared.Kernels[0].Ratio-1.25) < 0.02}, "[1 true]")
}
