package scale_test

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/status"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"

	_ "embed" // for the scripts
)

var (
	//go:embed testdata/history.sql
	fleetHistorySQL string
	//go:embed testdata/heartbeat.sql
	fleetHeartbeatSQL string
)

// bigJob is the id of the running job of the year that has a rank on every GPU of up to 64 hosts.
const bigJob = "9000000"

// benchHosts is the size for benchmarks: 1,000 hosts, or GPULEDGER_TEST_HOSTS.
func benchHosts() int {
	if hosts, err := strconv.Atoi(os.Getenv("GPULEDGER_TEST_HOSTS")); err == nil && hosts > 0 {
		return hosts
	}
	return 1000
}

// copyOfYear returns a stack's directory with a year of a simulated fleet, named node0000 and up, with eight cards
// and 1,002 jobs a host. It is built once. If GPULEDGER_TEST_YEAR names a directory, it is kept there for next time.
//
// The last hour goes through the pipeline in full detail, except that only bigJob keeps single launches. It ends
// half an hour ago, before any load begins. The days before it are copies of that hour's jobs, written straight into
// the tables and rollups.
func copyOfYear(b *testing.B) string {
	year := cmp.Or(os.Getenv("GPULEDGER_TEST_YEAR"), stacktest.SharedPath("year"))
	if _, err := os.Stat(year); err != nil {
		s := up(b, year+".draft")
		publishHour(s.Stack, benchHosts(), time.Now().Add(-30*time.Minute).Truncate(time.Second))
		addDayOfSamples(s.Stack)
		s.Exec("ANALYZE")
		s.Exec(fleetHistorySQL)
		s.Exec("VACUUM ANALYZE")
		s.stop()
		s.Must(os.Rename(year+".draft", year))
	}

	dir := filepath.Join(b.TempDir(), "copy")
	if output, err := exec.Command("cp", "--archive", year, dir).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	syscall.Sync() // so that the writing is not part of what is timed
	return dir
}

// keepReporting has the year's hosts report until the test ends, with no messages.
func keepReporting(s *stacktest.Stack) {
	s.Exec(fleetHeartbeatSQL)
	db := s.Connect(local.Superuser)
	s.Background(func(ctx context.Context) (err error) {
		for err == nil && outage.Sleep(ctx, schema.HeartbeatEvery) {
			_, err = db.Exec(ctx, fleetHeartbeatSQL)
		}
		return err
	})
}

// publishHour sends the last hour of the year's hosts, and waits until it can be queried.
func publishHour(s *stacktest.Stack, hosts int, now time.Time) {
	s.Helper()
	templates := map[simulate.Model]*simulate.Host{}
	senders, ctx := errgroup.WithContext(s.Context())
	senders.SetLimit(8)
	for number := range hosts {
		model, inBigJob := fleetModel(number), number < min(64, (hosts+1)/2)
		if inBigJob {
			model = simulate.MI300X
		}
		if templates[model] == nil {
			templates[model] = s.Host("template", model)
		}
		h := &fleetHost{template: templates[model], number: number, now: now, inBigJob: inBigJob, sent: map[schema.Lane]int64{}}
		senders.Go(func() error { return h.hour().Publish(ctx, s.NATS) })
	}
	s.Must(senders.Wait())
	s.Must(status.Wait(s.Context(), s.NATS, s.Reader))
}

func fleetModel(number int) simulate.Model {
	switch number % 20 {
	case 3, 7, 11, 15:
		return simulate.MI250X
	case 5:
		return simulate.MI210
	case 9:
		return simulate.MI300XCPX
	}
	return simulate.MI300X
}
