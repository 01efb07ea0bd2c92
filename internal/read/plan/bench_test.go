package plan

import (
	"fmt"
	"math"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"
)

// busyRecord is a million simulated jobs of 1 to 512 GPUs, which ask for some part of 1,000 hosts in one queue.
func busyRecord(load float64) *record {
	const hosts, jobs = 1000, 1_000_000
	k := kind{"MI300X", 1}
	r := &record{cluster: "simulated", jobs: make([]job, jobs)}
	for n := range hosts {
		r.hosts = append(r.hosts, &host{name: fmt.Sprint("node", n), kind: k, steps: []step{{0, 8, 8}}})
	}

	random := rand.New(rand.NewPCG(1, 0))
	var work float64
	for i := range r.jobs {
		gpus := int32(1) << random.IntN(4)
		if random.IntN(20) == 0 {
			gpus = 16 << random.IntN(6)
		}
		length := int64(60 * math.Pow(24*60, random.Float64())) // from a minute to a day
		r.jobs[i] = job{
			label: fmt.Sprint(i), kind: k, length: length, limit: length * (1 + random.Int64N(5)),
			hosts: (gpus + 7) / 8, gpus: gpus, isRecorded: true, isCounted: true,
		}
		work += float64(gpus) * float64(length)
	}

	var now float64
	for i := range r.jobs {
		now += random.ExpFloat64() * work / jobs / (load * hosts * 8)
		r.jobs[i].ready, r.jobs[i].start = int64(now), int64(now)
	}
	r.until = int64(now)
	return r
}

// BenchmarkPlan times all that `plan --add` does once it has read its jobs: two replays, and their figures.
func BenchmarkPlan(b *testing.B) {
	for _, percent := range []int{70, 90, 120} {
		b.Run(fmt.Sprintf("load_%d%%", percent), func(b *testing.B) {
			r := busyRecord(float64(percent) / 100)
			study := Study{record: r, changes: &changes{added: []batch{{r.jobs[0].kind, 16}}}}
			b.ResetTimer()
			p, err := study.Replay(b.Context())
			if err != nil {
				b.Fatal(err)
			}

			var usage syscall.Rusage
			if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(b.Elapsed().Seconds(), "s")
			b.ReportMetric(float64(usage.Maxrss)/1000, "MB-peak")
			b.ReportMetric(float64(*p.Waits[0].Replay.P95)/3600, "h-p95")
			if b.Elapsed() > 10*time.Second || usage.Maxrss > 1_000_000 {
				b.Errorf("it took %s and %d MB; the target is 10 s and 1 GB", b.Elapsed(), usage.Maxrss/1000)
			}
		})
	}
}
