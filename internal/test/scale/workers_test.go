package scale_test

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkWorkers times the shared stages alone: they derive every host's hours and every job's findings again.
func BenchmarkWorkers(b *testing.B) {
	const nodes = 500
	const queueAll = `
		UPDATE cache.job_kernels SET version = '';
		INSERT INTO cache.stale_job (job_key, since) SELECT job_key, now() FROM cache.job ON CONFLICT DO NOTHING;
		INSERT INTO cache.stale_host (host_key, since, during)
		SELECT host_key, now(), covered FROM cache.coverage ON CONFLICT DO NOTHING`

	dir := b.TempDir()
	s := up(b, dir)
	s.land(newLoad(b, nodes, everyJob, time.Now().Add(-timingsEvery)).next(timingsEvery))
	s.Exec("VACUUM ANALYZE")
	s.stop()

	for _, workers := range []int{1, 2} {
		b.Run(fmt.Sprint(workers), func(b *testing.B) {
			s := up(b, dir, "--refresh-workers", fmt.Sprint(workers))
			s.Exec(queueAll)
			s.land(nil) // which warms the connections

			s.Exec(queueAll)
			began := time.Now()
			s.land(nil)
			b.ReportMetric(nodes/time.Since(began).Seconds(), "nodes/s")
			b.ReportMetric(0, "ns/op")
		})
	}
}
