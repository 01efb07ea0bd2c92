package scale_test

import (
	"testing"
	"time"
)

// BenchmarkDisk stores a day of a few nodes. It vacuums as often as autovacuum would get to in real time.
func BenchmarkDisk(b *testing.B) {
	const nodes, day, vacuumEvery = 4, 24 * time.Hour, 10 * time.Minute
	const size = `SELECT sum(pg_total_relation_size(oid)) FROM pg_class
		WHERE relkind = 'r' AND relnamespace::regnamespace::text IN ('ledger', 'cache')`
	for _, c := range []struct {
		name   string
		probed share
		folded bool
	}{{"probed=false", noJob, false}, {"probed=true", everyJob, false}, {"folded", everyJob, true}} {
		b.Run(c.name, func(b *testing.B) {
			s, l := up(b, b.TempDir()), newLoad(b, nodes, c.probed, time.Now().Add(-day))
			empty := s.number(size)
			for range day / vacuumEvery {
				s.land(l.next(vacuumEvery))
				for more := c.folded; more; {
					more = s.number("rules.fold_a_job(-1)::integer") == 1 // each job as soon as it has ended
				}
				s.Exec("VACUUM")
			}
			b.ReportMetric((s.number(size)-empty)/1e3/(nodes*gpus), "KB/card-day")
			detail := s.number(size + " AND relispartition AND relnamespace = 'ledger'::regnamespace")
			b.ReportMetric((s.number(size)-empty-detail)/1e3/(nodes*gpus), "KB/card-day-kept")
			b.ReportMetric(0, "ns/op")
		})
	}
}
