package probe_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/probetest"
)

// A stream is a run of testdata/stream.c.
type stream struct {
	program               string
	ns, launches, kernels int
	mode                  string
}

type streamResult struct {
	wall, cpu, truth     float64
	estimate, correction float64
	timedShare           float64
	device               string
}

// run runs the stream bare, sampled or with all timed.
func (s stream) run(tb testing.TB, how string) (r streamResult) {
	l := newListener(tb, how == "all").start()
	env := []string{"LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	cmd := l.command(env, s.program, fmt.Sprint(s.ns), fmt.Sprint(s.launches), fmt.Sprint(s.kernels), s.mode)
	if how == "bare" {
		cmd.Env = nil
	}
	output, err := cmd.Output()
	if _, scanErr := fmt.Sscan(string(output), &r.wall, &r.cpu, &r.truth); err != nil || scanErr != nil {
		tb.Fatal(err, scanErr, cmd.Stderr)
	}
	l.stop()
	if how == "bare" {
		return r
	}
	var calls, timed, runs int64
	for _, total := range l.totals() {
		calls += total.Calls
		timed += total.Timed
		if total.Calls > 0 {
			r.estimate += float64(*total.TotalNS)
			r.correction += float64(*total.CorrectionNS)
		}
	}
	for _, n := range l.runs() {
		runs += n
	}
	equal(tb, "runs", runs, s.launches)
	r.timedShare = float64(timed) / float64(calls)
	r.device = *l.Devices[0].Name
	return r
}

// compare alternates bare and probed runs, and returns the median of each by the given time.
func (s stream) compare(b *testing.B, how string, by func(streamResult) float64) (bare, probed streamResult) {
	var runs [2][]streamResult
	for range 3 {
		runs[0] = append(runs[0], s.run(b, "bare"))
		runs[1] = append(runs[1], s.run(b, how))
	}
	for _, some := range runs {
		slices.SortFunc(some, func(x, y streamResult) int { return int(by(x) - by(y)) })
	}
	b.ReportMetric(0, "ns/op")
	return runs[0][1], runs[1][1]
}

// BenchmarkUntimedLaunch is the CPU time that the probe adds to the launching thread, its few timed launches included.
func BenchmarkUntimedLaunch(b *testing.B) {
	program := probetest.Compile(b, "stream", probetest.StandIn(b))
	for _, kernels := range []int{1, 1000} {
		b.Run(fmt.Sprint(kernels, "-kernels"), func(b *testing.B) {
			s := stream{program, 0, 10_000_000, kernels, "queued"}
			bare, probed := s.compare(b, "sampled", func(r streamResult) float64 { return r.cpu })
			b.ReportMetric((probed.cpu-bare.cpu)/float64(s.launches), "added-ns/launch")
		})
	}
}

// onNVIDIA builds a test program to run on a real GPU, through testdata/cuda_hip.c.
func onNVIDIA(b *testing.B, program string) string {
	const findDriver = "nvidia-smi -L >/dev/null && ldconfig -p | grep -o '/.*/libcuda.so.1$'"
	listed, _ := exec.Command("sh", "-c", findDriver).Output()
	if len(listed) == 0 {
		b.Skip("there is no NVIDIA GPU")
	}
	driver := strings.Fields(string(listed))[0]
	return probetest.Compile(b, program, probetest.Compile(b, "cuda_hip", "-shared", "-fPIC", driver))
}

// BenchmarkNVIDIAGraphs measures nothing. It checks the counts of real graphs against those that the GPU keeps.
func BenchmarkNVIDIAGraphs(b *testing.B) {
	checkGraphs(b, onNVIDIA(b, "graphs"), wantedReplays, "LD_LIBRARY_PATH="+os.Getenv("LD_LIBRARY_PATH"))
}

// BenchmarkNVIDIA measures slowdown and accuracy on a real GPU.
func BenchmarkNVIDIA(b *testing.B) {
	program := onNVIDIA(b, "stream")
	for _, c := range []struct {
		us, kernels, seconds int
		mode, how            string
	}{
		{5, 1, 1, "queued", "sampled"},
		{20, 1, 1, "queued", "sampled"},
		{100, 1, 1, "queued", "sampled"},
		{500, 1, 1, "queued", "sampled"},
		{5, 200, 5, "queued", "sampled"},
		{20, 200, 5, "queued", "sampled"},
		{100, 1, 1, "waited", "sampled"},
		{5, 10, 1, "graph", "sampled"},
		{5, 200, 1, "graph", "sampled"},
		{5, 1, 1, "queued", "all"},
		{20, 1, 1, "queued", "all"},
	} {
		b.Run(fmt.Sprintf("%dus/%d-kernels/%s/%s", c.us, c.kernels, c.mode, c.how), func(b *testing.B) {
			s := stream{program, c.us * 1000, c.seconds * 1e6 / c.us, c.kernels, c.mode}
			bare, probed := s.compare(b, c.how, func(r streamResult) float64 { return r.wall })
			b.Log(probed.device)
			b.ReportMetric(bare.wall/1000/float64(s.launches), "bare-us/launch")
			b.ReportMetric(100*(probed.wall/bare.wall-1), "%slower")
			b.ReportMetric(100*(probed.estimate/bare.wall-1), "%over-stream")
			b.ReportMetric(100*((probed.estimate+probed.correction)/bare.wall-1), "%over-stream-uncorrected")
			b.ReportMetric(100*(probed.estimate/probed.truth-1), "%over-kernel")
			b.ReportMetric(100*probed.timedShare, "%timed")
		})
	}
}
