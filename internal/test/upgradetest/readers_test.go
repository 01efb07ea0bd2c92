package upgradetest

import (
	"context"
	"flag"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/migrations"

	_ "embed" // for the statements
)

var storedProcesses = flag.Int("processes", 1_000_000, "how many processes the database of BenchmarkUpgrade holds")

//go:embed many_processes.sql
var manyProcessesSQL string

// Each of these takes a few milliseconds at any size, so whatever it takes beyond that is a wait.
var polledQueries = []string{
	"SELECT state, hosts FROM jobs WHERE job_id = '1000001'",
	"SELECT pid, state FROM processes WHERE job_id = '1000001'",
	"SELECT host FROM hosts",
	"SELECT count(*) FROM quarantine",
}

// BenchmarkUpgrade migrates a large database of release 0.1 while readers poll, and reports their slowest query.
func BenchmarkUpgrade(b *testing.B) {
	var longest time.Duration
	for range b.N {
		b.StopTimer()
		s := largeDatabaseOfFirstRelease(b)
		stopReaders := startReaders(s)

		b.StartTimer()
		s.Must(migrations.Apply(b.Context(), s.URL(local.Owner)))
		b.StopTimer()
		longest = max(longest, stopReaders())
	}
	b.ReportMetric(float64(longest.Milliseconds()), "longest-read-ms")
}

func largeDatabaseOfFirstRelease(b *testing.B) *stacktest.Stack {
	f := fixture{stacktest.Idle(b), "testdata/0.1"}
	dump, err := fs.ReadFile(f.open("database.zip"), "database.sql")
	f.Must(err)
	f.Unmigrate()
	f.Exec(string(dump))

	f.Exec(strings.ReplaceAll(manyProcessesSQL, ":processes", strconv.Itoa(*storedProcesses)))
	f.Exec("VACUUM ANALYZE")
	f.Expect("SELECT count(*) FROM processes WHERE job_id = '1000001'", "8")
	return f.Stack
}

// startReaders gives each query a reader. Its stop returns the longest time that any of them took.
func startReaders(s *stacktest.Stack) (stop func() time.Duration) {
	polling, cancel := context.WithCancel(s.Context())
	var readers errgroup.Group
	longest := make([]time.Duration, len(polledQueries))
	for i, query := range polledQueries {
		db := s.Connect(local.Reader)
		readers.Go(func() (err error) {
			longest[i], err = poll(polling, db, query)
			return err
		})
	}

	return func() time.Duration {
		cancel()
		s.Must(readers.Wait())
		return slices.Max(longest)
	}
}

// poll repeats a query until ctx ends, and lets the last one finish.
func poll(ctx context.Context, db *pgx.Conn, query string) (longest time.Duration, err error) {
	for outage.Sleep(ctx, 10*time.Millisecond) {
		began := time.Now()
		if _, err := db.Exec(context.WithoutCancel(ctx), query); err != nil {
			return 0, err
		}
		longest = max(longest, time.Since(began))
	}
	return longest, nil
}
