package scale_test

import (
	"testing"
	"time"
)

// BenchmarkDisk stores a day of a few nodes. It vacuums as often as autovacuum would get to in real time.
// An ingester folds a whole day's jobs in one go, and this does a quarter of a day's.
//
// What is kept for good is weighed twice: all of it, and by how it grows in the day's second half. The first includes
// what does not add up from day to day: each table's first pages, and the room that unfolded totals take by turns.
func BenchmarkDisk(b *testing.B) {
	const nodes, vacuumEvery, foldEvery = 4, 10 * time.Minute, day / 4
	const size = `SELECT sum(pg_total_relation_size(oid)) FROM pg_class
		WHERE relkind = 'r' AND relnamespace::regnamespace::text IN ('ledger', 'cache')`
	const kept = size + " AND NOT (relispartition AND relnamespace = 'ledger'::regnamespace)"
	for _, c := range []struct {
		name   string
		probed share
		folded bool
	}{{"probed=false", noJob, false}, {"probed=true", everyJob, false}, {"folded", everyJob, true}} {
		b.Run(c.name, func(b *testing.B) {
			s, l := up(b, b.TempDir()), newLoad(b, nodes, c.probed, time.Now().Add(-day))
			store := func(stretch time.Duration) {
				for range stretch / vacuumEvery {
					s.land(l.next(vacuumEvery))
					for more := c.folded && l.now%foldEvery == 0; more; {
						more = s.number("rules.fold_a_job(-1)::integer") == 1 // any job that has ended
					}
					s.Exec("VACUUM")
				}
			}
			report := func(unit string, bytes float64, over time.Duration) {
				b.ReportMetric(bytes/1e3/(nodes*gpus)*float64(day)/float64(over), unit)
			}

			empty, keptEmpty := s.number(size), s.number(kept)
			store(day / 2)
			keptByNoon := s.number(kept)
			store(day / 2)

			report("KB/card-day", s.number(size)-empty, day)
			report("KB/card-day-kept", s.number(kept)-keptEmpty, day)
			report("KB/card-day-kept-growth", s.number(kept)-keptByNoon, day/2)
			b.ReportMetric(0, "ns/op")
		})
	}
}
