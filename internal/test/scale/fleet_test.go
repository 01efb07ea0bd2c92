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
	"github.com/gpuledger/gpuledger/schema"
)

// A fleet is one case of BenchmarkFleet. After a warm-up, one stretch of load is published at a multiple of real
// time, and the next as fast as the broker takes it.
type fleet struct {
	name            string
	nodes           int
	probed          share
	warmUp, stretch time.Duration
	speed           time.Duration
	flags           []string
}

func BenchmarkFleet(b *testing.B) {
	const warmUp, stretch = timingsEvery, 2 * timingsEvery
	for _, f := range []fleet{
		{"100_nodes", 100, everyJob, warmUp, stretch, 5, nil},
		{"1000_nodes", 1000, everyJob, warmUp, stretch, 5, nil},
		{"1000_nodes_one_worker", 1000, everyJob, warmUp, stretch, 5, []string{"--refresh-workers", "1"}},
		{"10000_nodes", 10_000, aQuarter, window, window, 1, nil},
	} {
		b.Run(f.name, f.measure)
	}
}

func (f fleet) measure(b *testing.B) {
	s, l := up(b, f.flags...), newLoad(b, f.nodes, f.probed, time.Now().Add(-f.warmUp-2*f.stretch))
	s.land(l.next(f.warmUp))

	waits, late := s.pace(l.next(f.stretch), f.speed)
	ended := time.Now()
	s.land(nil)
	b.ReportMetric(waits[len(waits)/2].Seconds(), "s-to-new-job-p50")
	b.ReportMetric(waits[int(math.Ceil(0.99*float64(len(waits))))-1].Seconds(), "s-to-new-job-p99")
	b.ReportMetric(float64(len(waits)), "new-jobs")
	b.ReportMetric((late + time.Since(ended)).Seconds(), fmt.Sprintf("s-behind-at-%dx", f.speed))
	_, _, peak := s.cost()
	b.ReportMetric(peak, fmt.Sprintf("MB-broker+ingester-at-%dx", f.speed))

	messages := l.next(f.stretch)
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
	b.ReportMetric(1000*(cpu-cpuBefore)/nodeSeconds, "millicores/node")
	b.ReportMetric(float64(bytes)/nodeSeconds, "wire-B/s/node")
	b.ReportMetric((s.number(wal)-walBefore)/nodeSeconds, "WAL-B/s/node")
	b.ReportMetric(peak, "MB-broker+ingester")
	b.ReportMetric(postgres, "MB-postgres")
	b.ReportMetric(0, "ns/op")

	if landed, want := s.number("SELECT sum(launches) FROM ledger.launches"), float64(l.launched); landed != want {
		b.Errorf("%v launches landed, of %v", landed, want)
	}
}

// pace publishes at a multiple of real time. It returns, in order, how long after it was due
// each new job showed in the view jobs, and how late the last message was published.
func (s *stack) pace(messages []message, speed time.Duration) (waits []time.Duration, late time.Duration) {
	var mu sync.Mutex
	awaited, began, db := map[string]time.Time{}, time.Now(), s.connect()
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
	s.must(parts.Wait())
	slices.Sort(waits)
	return waits, time.Since(dueAt(messages[len(messages)-1]))
}

// BenchmarkDisk stores a day of a few nodes. It vacuums as often as autovacuum would get to in real time.
func BenchmarkDisk(b *testing.B) {
	const nodes, day, vacuumEvery = 4, 24 * time.Hour, 10 * time.Minute
	const size = `SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relnamespace::regnamespace::text IN ('ledger', 'cache')`
	for _, c := range []struct {
		name   string
		probed share
		folded bool
	}{{"probed=false", noJob, false}, {"probed=true", everyJob, false}, {"folded", everyJob, true}} {
		b.Run(c.name, func(b *testing.B) {
			s, l := up(b), newLoad(b, nodes, c.probed, time.Now().Add(-day))
			empty := s.number(size)
			for range day / vacuumEvery {
				s.land(l.next(vacuumEvery))
				for more := c.folded; more; {
					more = s.number("rules.fold_a_job(-1)::integer") == 1 // each job as soon as it has ended
				}
				_, err := s.db.Exec(b.Context(), "VACUUM")
				s.must(err)
			}
			b.ReportMetric((s.number(size)-empty)/1e3/(nodes*gpus), "KB/card-day")
			detail := s.number(size + " AND relispartition AND relnamespace = 'ledger'::regnamespace")
			b.ReportMetric((s.number(size)-empty-detail)/1e3/(nodes*gpus), "KB/card-day-kept")
			b.ReportMetric(0, "ns/op")
		})
	}
}
