package ask_test

import (
	"io"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/ask"
	"github.com/gpuledger/gpuledger/internal/stacktest"
)

// BenchmarkQuestions fails if any question takes a second over 30 days of 1,000 hosts and 100,000 jobs.
func BenchmarkQuestions(b *testing.B) {
	s := stacktest.New(b)
	s.LoadFleet(stacktest.FleetHosts())
	b.Log("hosts|jobs:", s.Rows("SELECT (SELECT count(*) FROM hosts), count(*) FROM jobs"))
	for _, q := range ask.Questions() {
		b.Run(q.Name, func(b *testing.B) {
			for b.Loop() {
				if err := q.Run(b.Context(), io.Discard, s.Reader, "table", nil); err != nil {
					b.Fatal(err)
				}
			}
			if took := b.Elapsed() / time.Duration(b.N); took > time.Second {
				b.Errorf("it took %s, and the target is 1s", took)
			}
		})
	}
}

// BenchmarkHourOfFleet takes an hour of the fleet from the first message to current views, and weighs what a card leaves behind.
func BenchmarkHourOfFleet(b *testing.B) {
	for b.Loop() {
		s, hosts := stacktest.New(b), stacktest.FleetHosts()
		began := time.Now()
		s.PublishHour(hosts)
		b.ReportMetric(float64(time.Hour)/float64(time.Since(began)), "times-real-time")
		var bytes float64
		s.Must(s.Admin.QueryRow(b.Context(), `SELECT sum(pg_total_relation_size(oid)) FROM pg_class
			WHERE oid = 'cache.hour'::regclass OR relkind = 'r' AND relname LIKE 'samples\_%'`).Scan(&bytes))
		b.ReportMetric(24*bytes/1000/float64(8*hosts), "sample-and-hour-KB/card-day")
	}
}
