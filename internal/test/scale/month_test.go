package scale_test

import (
	"context"
	"os"
	"strconv"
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

// bigJob is the id of the running job of loadMonth that has a rank on every GPU of up to 64 hosts.
const bigJob = "9000000"

// benchHosts is the size for benchmarks: 1,000 hosts, or GPULEDGER_BENCH_HOSTS.
func benchHosts() int {
	if hosts, err := strconv.Atoi(os.Getenv("GPULEDGER_BENCH_HOSTS")); err == nil && hosts > 0 {
		return hosts
	}
	return 1000
}

// loadMonth stores 30 days of a simulated fleet, named node0000 and up, with eight cards and 102 jobs a host.
//
// The last hour goes through the pipeline in full detail, except that only bigJob keeps single launches. The days
// before it are copies of that hour's jobs, written straight into the tables and rollups, with no samples or
// kernels of their own. So publish nothing more for these hosts. They stay reporting until the test ends.
func loadMonth(s *stacktest.Stack, hosts int) {
	s.Helper()
	publishHour(s, hosts)
	s.Exec("ANALYZE")
	s.Exec(fleetHistorySQL)
	s.Exec("VACUUM ANALYZE")
	s.Exec(fleetHeartbeatSQL)
	db := s.Connect(local.Superuser)
	s.Background(func(ctx context.Context) (err error) {
		for err == nil && outage.Sleep(ctx, schema.HeartbeatEvery) {
			_, err = db.Exec(ctx, fleetHeartbeatSQL)
		}
		return err
	})
}

// publishHour sends the last hour of loadMonth's hosts, and waits until it can be queried.
func publishHour(s *stacktest.Stack, hosts int) {
	s.Helper()
	now := time.Now().Truncate(time.Second)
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
