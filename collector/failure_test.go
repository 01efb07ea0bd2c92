package collector_test

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// watchWithStoppedClock is watch on a host whose uptime only the test moves.
func watchWithStoppedClock(s *stacktest.Stack, h *simulate.Host) *watcher {
	w := &watcher{stack: s, registry: prometheus.NewRegistry()}
	config := s.CollectorConfig(h)
	config.Interval = 10 * time.Millisecond
	config.Metrics = w.registry
	w.stop = s.Background(func(ctx context.Context) error { return collector.Run(ctx, s.NATS, config) })
	return w
}

func setUptime(h *simulate.Host, uptime time.Duration) {
	h.Write("proc/uptime", "%.2f 0\n", uptime.Seconds())
}

// breakListing makes the driver's list of clients unreadable, even for root, by a link that leads to itself.
func breakListing(s *stacktest.Stack, h *simulate.Host) (mend func()) {
	listing := filepath.Join(h.Root, clients)
	s.Must(os.MkdirAll(listing, 0o755))
	s.Must(os.Rename(listing, listing+".away"))
	s.Must(os.Symlink(listing, listing))
	return sync.OnceFunc(func() {
		s.Must(os.Remove(listing))
		s.Must(os.Rename(listing+".away", listing))
	})
}

// Both hosts have an idle job and a process that cannot be read. On one of them the listing fails as well.
func TestAnUnreadableProcessDoesNotHideAFailedListing(t *testing.T) {
	s := newStack(t)
	blind, seeing := s.Host("blind", simulate.MI210), s.Host("seeing", simulate.MI250X)
	uptime := blind.Uptime(blind.Epoch)
	mend := breakListing(s, blind)

	watchers := map[*simulate.Host]*watcher{}
	for h, job := range map[*simulate.Host]string{blind: "1", seeing: "2"} {
		// A host's hours begin with the first moment that is known.
		h.Replay(simulate.Run{From: h.Epoch.Add(-8 * time.Minute), To: h.Epoch.Add(-7 * time.Minute)})
		s.Publish(h.Outbox...)

		h.Start(simulate.Process{Job: job, Granted: []int{0}, NoDriver: true, Age: time.Hour})
		stuck := h.Start(simulate.Process{Job: "3", NoDriver: true})
		hang(s, h, procFile(stuck.PID, "environ"))
		setUptime(h, uptime)
		watchers[h] = watchWithStoppedClock(s, h)
	}
	advance := func(by time.Duration) {
		uptime += by
		for h, w := range watchers {
			setUptime(h, uptime)
			w.await(1)
		}
	}
	s.Eventually("SELECT host, code, is_blind FROM source_failures WHERE source = 'processes' ORDER BY host",
		"blind|unreadable|t", "seeing|partial|f")

	// The wall clock goes further than the uptime, so no rounding puts a second of the run before the failure.
	time.Sleep(4 * time.Second)
	advance(2 * time.Second)
	s.Eventually("SELECT host, state, count(*) FROM gpu_occupancy GROUP BY host, state ORDER BY host, state",
		"blind|unknown|8", "seeing|free|7", "seeing|granted|1")

	// Over seven minutes pass, in steps too short to end the run.
	for range 9 {
		advance(50 * time.Second)
	}
	mend()
	advance(time.Second)
	for _, w := range watchers {
		w.stop()
	}
	s.Wait()

	// The hosts differ in model. The blind one has data only for its first minute and its last moments.
	s.Expect(`SELECT model LIKE '%MI210%' AS is_blind, round(sum(no_data_hours) / sum(no_data_hours + present_hours))
		FROM capacity_hourly GROUP BY is_blind ORDER BY is_blind`, "f|0", "t|1")
	s.Expect("SELECT job_id FROM job_findings WHERE code = 'GRANTED_IDLE'", "2")
}

func TestAFailureThatChangesItsCodeIsANewStretch(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	stuck := h.Start(simulate.Process{Job: "1", NoDriver: true})
	hang(s, h, procFile(stuck.PID, "environ"))
	uptime := h.Uptime(h.Epoch)
	setUptime(h, uptime)
	w := watchWithStoppedClock(s, h)
	const stretches = `SELECT code, is_blind, is_open FROM source_failures
		WHERE source = 'processes' ORDER BY ended_at`
	s.Eventually(stretches, "partial|f|t")

	// At the same uptime the first stretch has no length, and the second takes its place.
	mend := breakListing(s, h)
	s.Eventually(stretches, "unreadable|t|t")

	setUptime(h, uptime+time.Second)
	w.await(1)
	mend()
	s.Eventually(stretches, "unreadable|t|f", "partial|f|t")

	setUptime(h, uptime+2*time.Second)
	w.await(1)
	breakListing(s, h)
	s.Eventually(stretches, "unreadable|t|f", "partial|f|f", "unreadable|t|t")
}

// A collector that is restarted while it is blind never reports the end of that failure.
func TestAFailureLastsAsLongAsItsRun(t *testing.T) {
	s := newStack(t)
	for name, job := range map[string]string{"blind": "1", "seeing": "2"} {
		h := s.Host(name, simulate.MI210)
		ago := func(minutes time.Duration) time.Time { return h.Epoch.Add(-minutes * time.Minute) }
		if name == "blind" {
			since := int64(h.Uptime(ago(28)))
			failure := schema.Failure{Source: "processes", SinceNS: since, Code: new("unreadable")}
			simulate.Report(h, schema.Facts, ago(28), failure)
			simulate.Report(h, schema.Facts, ago(10), schema.Heartbeat{SinceNS: since})
		}
		s.Collect(h)

		idle := simulate.PastJob{ID: job, User: "ada", From: ago(25), To: ago(15), Granted: []int{0}}
		h.Replay(simulate.Run{From: ago(30), To: ago(10), Jobs: []simulate.PastJob{idle}})
		s.Publish(h.Outbox...)
	}
	s.Wait()
	s.Expect("SELECT is_open, ended_at, date_trunc('minute', known_until - started_at + '1s') FROM source_failures",
		"f|NULL|00:18:00")
	s.Expect("SELECT job_id FROM job_findings WHERE code = 'GRANTED_IDLE'", "2")
}

func TestFailuresWithNoCodeGetOne(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	simulate.Report(h, schema.Facts, h.Epoch,
		schema.Failure{Source: "processes", SinceNS: 1, Error: "the read hangs"},
		schema.Failure{Source: "processes", SinceNS: 2, Error: "process 7: the read hangs"},
		schema.Failure{Source: "processes", SinceNS: 3, Error: "more than 4096 processes: the rest are not recorded"},
		schema.Failure{Source: "processes", SinceNS: 4, Error: "process table is gone", Code: new("unreadable")},
		schema.Failure{Source: "slurm", SinceNS: 5, Error: "the read hangs"})
	s.Publish(h.Outbox...)
	s.Wait()
	s.Expect("SELECT source, left(error, 9), code, is_blind FROM source_failures ORDER BY source, error",
		"processes|more than|too_many|t",
		"processes|process 7|partial|f",
		"processes|process t|unreadable|t",
		"processes|the read |unreadable|t",
		"slurm|the read |unreadable|f")
}
