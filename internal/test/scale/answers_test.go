package scale_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/ask"
	"github.com/gpuledger/gpuledger/internal/read/web"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

const dayLongJob = "9000001"

// addDayOfSamples adds a host with a job that has run for a day, sampled every 10 s: the most that a chart reads.
func addDayOfSamples(s *stacktest.Stack) {
	h := s.Host("sampled", simulate.MI300X)
	topology, _, err := collector.Describe(collector.Config{Root: h.Root, Host: h.Name})
	s.Must(err)
	var ranks []schema.ProcessID
	for gpu := range h.GPUs {
		ranks = append(ranks, h.Start(simulate.Process{Job: dayLongJob, Rank: gpu, Age: day, Granted: simulate.Span(0, 7), Uses: []int{gpu}}))
	}
	for age := day; age >= 0; age -= 2 * time.Minute {
		window := schema.Samples{TopologyHash: &topology.Hash}
		for ago := int32(110_000); ago >= 0; ago -= 10_000 {
			window.AgoMS = append(window.AgoMS, ago)
		}
		for gpu, card := range topology.Cards {
			var busy []int16
			var vram []int64
			for range window.AgoMS {
				busy, vram = append(busy, rand.N[int16](100)), append(vram, rand.N[int64](1<<36))
			}
			window.Cards = append(window.Cards, schema.CardSeries{LocationID: card.LocationID, BusyPercent: busy, VRAMBytes: vram, PowerWatts: busy})
			window.Processes = append(window.Processes, schema.ProcessSeries{
				PID: ranks[gpu].PID, StartTicks: ranks[gpu].StartTicks, NodeID: h.GPUs[gpu], VRAMBytes: vram, EvictedMS: make([]int64, len(vram)),
			})
		}
		simulate.Report(h, schema.Detail, h.Epoch.Add(-age), window)
	}
	s.Collect(h)
}

// BenchmarkAnswers times the report, every question and every page over a year of 1,000 hosts and a million jobs.
func BenchmarkAnswers(b *testing.B) {
	s := up(b, copyOfYear(b)).Stack
	keepReporting(s)
	b.Log("hosts|jobs|ranks:", s.Rows("SELECT (SELECT count(*) FROM hosts), count(*), max(rank_count) FROM jobs"))

	// The whole command, from its start to its exit.
	binary := stacktest.Binary(b)
	within(b, "report", 150*time.Millisecond, func() error {
		return exec.Command(binary, "report", bigJob, "--database-url", s.URL(local.Reader)).Run()
	})
	user := s.UserURL(s.Rows("SELECT user_name FROM jobs WHERE job_id = $1", bigJob)[0])
	for name, args := range map[string][]string{"report": {"report", bigJob}, "jobs": {"jobs"}} {
		within(b, "user/"+name, time.Second, func() error {
			return exec.Command(binary, append(args, "--database-url", user)...).Run()
		})
	}
	for name, change := range map[string][]string{
		"add":  {"--add", "MI300X=16"},
		"all":  {"--retire", "MI210", "--move-to", "MI300X", "--partition", "MI300X=CPX:4", "--reclaim-idle"},
		"find": {"--growth", "40%", "--target-wait", "p95=2h"},
	} {
		args := append([]string{"plan", "--since", "30d", "--database-url", s.URL(local.Reader)}, change...)
		within(b, "plan/"+name, 10*time.Second, func() error { return exec.Command(binary, args...).Run() })
	}
	for _, q := range ask.Questions() {
		within(b, "ask/"+q.Name, time.Second, func() error { return exec.Command(binary, "ask", q.Name, "--database-url", s.URL(local.Reader)).Run() })
	}
	benchmarkPages(b, s)
}

// within reports the times of three answers, and fails if the median misses the target.
func within(b *testing.B, name string, target time.Duration, answer func() error) {
	b.Run(name, func(b *testing.B) {
		times := make([]time.Duration, 3)
		for i := range times {
			began := time.Now()
			if err := answer(); err != nil {
				b.Fatal(err)
			}
			times[i] = time.Since(began)
		}
		slices.Sort(times)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(times[0].Seconds()*1000, "ms-quickest")
		b.ReportMetric(times[1].Seconds()*1000, "ms")
		b.ReportMetric(times[2].Seconds()*1000, "ms-slowest")
		if times[1] > target {
			b.Errorf("it took %s (%s to %s), and the target is %s", times[1], times[0], times[2], target)
		}
	})
}

func benchmarkPages(b *testing.B, s *stacktest.Stack) {
	server, err := web.Listen("127.0.0.1:0", web.Config{DatabaseURL: s.URL(local.Reader), Timeout: time.Minute, Logger: s.Logger()})
	s.Must(err)
	s.Background(server.Run)
	for _, page := range []struct{ name, path string }{
		{"fleet", "/"},
		{"fleet-90-days", "/?last=90d"},
		{"fleet-one-model", "/?last=30d&model=MI250X"},
		{"jobs", "/jobs"},
		{"jobs-page-1000", "/jobs?page=1000"},
		{"jobs-running", "/jobs?show=running"},
		{"jobs-with-findings", "/jobs?show=findings"},
		{"jobs-of-a-user", "/jobs?user=user7&verdict=error&since=7d"},
		{"jobs-clean", "/jobs?verdict=clean"},
		{"jobs-unknown", "/jobs?verdict=unknown"},
		{"findings", "/findings"},
		{"hosts", "/hosts"},
		{"comparison", "/jobs/1000001?against=1000002"},
		{"search-user", "/jobs?q=user7"},
		{"search-host", "/jobs?q=node0009"},
		{"search-finding", "/jobs?q=granted_idle"},
		{"search-in-vain", "/jobs?q=nothing"},
		{"job-512-ranks", "/jobs/" + s.Rows("SELECT job_key FROM jobs WHERE job_id = $1", bigJob)[0]},
		{"job-of-a-day", "/jobs/" + dayLongJob},
		{"job-long-past", "/jobs/1000001"},
		{"job-by-name", "/jobs/train-7"},
		{"host", "/hosts/node0000"},
		{"host-64-partitions", "/hosts/" + s.Rows("SELECT host FROM hosts ORDER BY gpu_nodes DESC LIMIT 1")[0]},
		{"host-day", "/hosts/sampled?last=24h"},
	} {
		within(b, "page/"+page.name, time.Second, func() error {
			response, err := http.Get(server.Origin() + page.path)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK {
				return errors.New(response.Status)
			}
			return err
		})
	}
}
