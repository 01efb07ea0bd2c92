package scale_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/schema"
)

// A fleet is one case of BenchmarkFleet. After a warm-up, one stretch of load is published at a multiple of real
// time, and another as fast as the broker takes it.
type fleet struct {
	name            string
	nodes           int
	probed          share
	warmUp, stretch time.Duration
	speed           time.Duration
	directory       func(*testing.B) string // of the stack, with what it has stored before
}

func BenchmarkFleet(b *testing.B) {
	const warmUp, stretch = timingsEvery, 2 * timingsEvery
	for _, f := range []fleet{
		{"100_nodes", 100, everyJob, warmUp, stretch, 5, (*testing.B).TempDir},
		{"1000_nodes", 1000, everyJob, warmUp, stretch, 5, (*testing.B).TempDir},
		{"1000_nodes_after_a_year", 1000, everyJob, warmUp, stretch, 5, copyOfYear},
		{"10000_nodes", 10_000, aQuarter, schema.HeartbeatEvery, window, 1, (*testing.B).TempDir},
	} {
		b.Run(f.name, f.measure)
	}
}

func (f fleet) measure(b *testing.B) {
	s := up(b, f.directory(b))
	launchesBefore := s.number(launchesSQL)
	l := newLoad(b, f.nodes, f.probed, time.Now().Add(-f.warmUp-2*f.stretch))
	s.land(l.next(f.warmUp))

	if f.speed > 1 {
		f.measurePaced(b, s, l.next(f.stretch))
		f.measureFlatOut(b, s, l.next(f.stretch))
	} else {
		// Messages from the past are a backlog, in which the refresh does less. At real time they can be of the present.
		f.measureFlatOut(b, s, l.next(f.stretch))
		l.now = time.Since(l.start).Truncate(time.Second)
		f.measurePaced(b, s, l.next(f.stretch))
	}
	b.ReportMetric(0, "ns/op")

	if landed := s.number(launchesSQL) - launchesBefore; landed != float64(l.launched) {
		b.Errorf("%v launches landed, of %v", landed, l.launched)
	}
}

const launchesSQL = "SELECT coalesce(sum(launches), 0) FROM ledger.launches"

func (f fleet) millicores(seconds float64) float64 {
	return 1000 * seconds / float64(f.nodes) / f.stretch.Seconds()
}

func (f fleet) measurePaced(b *testing.B, s *stack, messages []message) {
	stages := map[string]float64{}
	for _, stage := range []string{"facts", "hosts", "jobs"} {
		stages[stage] = s.stageSeconds(stage)
	}
	cpuBefore, _, _ := s.cost()

	waits, late := s.pace(messages, f.speed)
	ended := time.Now()
	s.land(nil)
	b.ReportMetric(waits[len(waits)/2].Seconds(), "s-to-new-job-p50")
	b.ReportMetric(waits[int(math.Ceil(0.99*float64(len(waits))))-1].Seconds(), "s-to-new-job-p99")
	b.ReportMetric(float64(len(waits)), "new-jobs")
	b.ReportMetric((late + time.Since(ended)).Seconds(), fmt.Sprintf("s-behind-at-%dx", f.speed))

	cpu, _, peak := s.cost()
	b.ReportMetric(peak, fmt.Sprintf("MB-broker+ingester-at-%dx", f.speed))
	b.ReportMetric(f.millicores(cpu-cpuBefore), fmt.Sprintf("millicores/node-at-%dx", f.speed))
	for stage, before := range stages {
		b.ReportMetric(f.millicores(s.stageSeconds(stage)-before), "of-that-"+stage)
	}
}

func (f fleet) measureFlatOut(b *testing.B, s *stack, messages []message) {
	var bytes int
	for _, m := range messages {
		bytes += len(m.Payload)
	}
	const wal = "pg_current_wal_lsn() - '0/0'"
	cpuBefore, _, _ := s.cost()
	walBefore, began := s.number(wal), time.Now()
	s.land(messages)
	b.ReportMetric(f.stretch.Seconds()/time.Since(began).Seconds(), "x-real-time")

	cpu, postgres, peak := s.cost()
	nodeSeconds := float64(f.nodes) * f.stretch.Seconds()
	b.ReportMetric(f.millicores(cpu-cpuBefore), "millicores/node")
	b.ReportMetric(float64(bytes)/nodeSeconds, "wire-B/s/node")
	b.ReportMetric((s.number(wal)-walBefore)/nodeSeconds, "WAL-B/s/node")
	b.ReportMetric(peak, "MB-broker+ingester")
	b.ReportMetric(postgres, "MB-postgres")
}

// pace publishes at a multiple of real time. It returns, in order, how long after it was due
// each new job showed in the view jobs, and how late the last message was published.
func (s *stack) pace(messages []message, speed time.Duration) (waits []time.Duration, late time.Duration) {
	var mu sync.Mutex
	awaited, began, db := map[string]time.Time{}, time.Now(), s.Connect(local.Superuser)
	dueAt := func(m message) time.Time { return began.Add((m.due - messages[0].due) / speed) }
	jobs, lanes := 0, map[schema.Lane][]message{}
	for _, m := range messages {
		if lanes[m.lane] = append(lanes[m.lane], m); m.newJob != "" {
			jobs++
		}
	}
	ctx, cancel := context.WithTimeout(s.Context(), 20*time.Minute)
	defer cancel()
	parts, ctx := errgroup.WithContext(ctx)
	// Each lane has a sender of its own, as in a collector.
	for _, lane := range lanes {
		parts.Go(func() error {
			for _, m := range lane {
				time.Sleep(time.Until(dueAt(m)))
				if err := s.publish(m); err != nil {
					return err
				}
				if m.newJob != "" {
					mu.Lock()
					awaited[m.newJob] = dueAt(m)
					mu.Unlock()
				}
			}
			return nil
		})
	}
	parts.Go(func() error {
		for len(waits) < jobs && outage.Sleep(ctx, 50*time.Millisecond) {
			mu.Lock()
			ids := slices.Collect(maps.Keys(awaited))
			mu.Unlock()
			rows, _ := db.Query(ctx, "SELECT job_id FROM jobs WHERE job_id = ANY ($1)", ids)
			shown, err := pgx.CollectRows(rows, pgx.RowTo[string])
			if err != nil {
				return err
			}
			mu.Lock()
			for _, id := range shown {
				waits = append(waits, time.Since(awaited[id]))
				delete(awaited, id)
			}
			mu.Unlock()
		}
		return ctx.Err()
	})
	s.Must(parts.Wait())
	slices.Sort(waits)
	return waits, time.Since(dueAt(messages[len(messages)-1]))
}
