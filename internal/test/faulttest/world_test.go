package faulttest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// The buffers are small, so that a few seconds of outage fill them.
const (
	spoolSize      = "256KiB"
	streamSize     = "256KiB"
	redeliverAfter = 1500 * time.Millisecond
	// hangLimit ends a test that hangs. It is no measure of speed.
	hangLimit = 3 * time.Minute
)

// The world is the whole pipeline.
type world struct {
	*testing.T
	dir, logs, binary string
	processes         []*process
	recovering        atomic.Bool

	postgres  *local.Postgres
	addresses []string // of the brokers
	brokers   []*process
	nats      *nats.Conn // over no link
	ingesters []*process
	links     []*link // the ingesters'
	hosts     []*host
	losses    []period // what the broker acknowledged in these may be lost
}

type period struct{ from, to time.Time }

// check may be called from any goroutine.
func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Error(err)
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, binary: stacktest.Binary(t), dir: t.TempDir()}
	var err error
	w.logs, err = os.MkdirTemp("", "gpuledger-faults-")
	w.must(err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d; the logs are in %s", *seed, w.logs)
		} else {
			_ = os.RemoveAll(w.logs)
		}
	})
	w.startBrokers()
	w.startPostgres()
	for i := range 2 {
		l := new(link)
		direct := fmt.Sprint("127.0.0.1:", w.postgres.Port)
		linked := w.via(l, direct, verbatim, verbatim)
		database := strings.Replace(w.postgres.URL(local.Ingester, "gpuledger"), direct, linked, 1)
		ingester := w.newProcess(fmt.Sprint("ingester", i), nil, w.binary, "ingest",
			"--nats-url", w.brokersVia(l, verbatim, verbatim),
			"--database-url", database, "--replicas", "3",
			"--stream-size", streamSize, "--redeliver-after", redeliverAfter.String())
		ingester.start()
		w.ingesters = append(w.ingesters, ingester)
		w.links = append(w.links, l)
	}
	w.await("the streams", func() bool { return w.leader(schema.Facts) != nil && w.leader(schema.Detail) != nil })
	for range 3 {
		w.addHost()
	}
	return w
}

func (w *world) startPostgres() {
	w.postgres = &local.Postgres{
		Dir:       w.mountDisk(filepath.Join(w.dir, "postgres")),
		Port:      w.freePort(),
		Passwords: local.NewPasswords(),
		Settings:  []string{"fsync=off", "max_wal_size=64MB", "min_wal_size=32MB"},
	}
	w.must(w.postgres.Start(w.Context()))
	w.Cleanup(func() { w.postgres.Stop() })
	w.must(w.postgres.Provide(w.Context(), "gpuledger"))
}

// freePort is below the range from which the kernel picks, so no connection takes it while its server is down.
func (w *world) freePort() int {
	for {
		wanted := 10000 + int(time.Now().UnixNano()/1000%20000)
		if port, err := local.FreePort(wanted); err == nil && port == wanted {
			return port
		}
	}
}

func (w *world) startBrokers() {
	var routes []string
	for range 3 {
		w.addresses = append(w.addresses, fmt.Sprint("127.0.0.1:", w.freePort()))
		routes = append(routes, fmt.Sprint("127.0.0.1:", w.freePort()))
	}
	for i, address := range w.addresses {
		name := fmt.Sprint("broker", i)
		config := filepath.Join(w.dir, name+".conf")
		w.must(os.WriteFile(config, fmt.Appendf(nil, `server_name: %s, listen: %q
			jetstream { store_dir: %q, sync_interval: always }
			cluster { name: faults, listen: %q, no_advertise: true, routes: ["nats://%s"] }`,
			name, address, w.mountDisk(w.store(i)), routes[i], strings.Join(routes, `", "nats://`)), 0o600))
		w.brokers = append(w.brokers, w.newProcess(name, nil, w.binary, "broker", config))
		w.brokers[i].start()
	}

	var err error
	w.nats, err = bus.Connect(bus.Access{URL: strings.Join(w.addresses, ",")}, nats.RetryOnFailedConnect(true))
	w.must(err)
	w.Cleanup(w.nats.Close)
}

func (w *world) store(broker int) string { return filepath.Join(w.dir, fmt.Sprint("broker", broker)) }

func (w *world) brokersVia(l *link, up, down relay) string {
	var urls []string
	for _, address := range w.addresses {
		urls = append(urls, "nats://"+w.via(l, address, up, down))
	}
	return strings.Join(urls, ",")
}

// leader returns the broker that leads a lane's stream, once both others follow it.
func (w *world) leader(lane schema.Lane) *process {
	ctx, cancel := context.WithTimeout(w.Context(), 5*time.Second) // a request can be lost, and callers ask again
	defer cancel()
	js, _ := jetstream.New(w.nats)
	stream, err := js.Stream(ctx, bus.StreamName(lane))
	if err != nil {
		return nil
	}
	cluster := stream.CachedInfo().Cluster
	anyOffline := slices.ContainsFunc(cluster.Replicas, func(p *jetstream.PeerInfo) bool { return p.Offline })
	if cluster.Leader == "" || len(cluster.Replicas) != 2 || anyOffline {
		return nil
	}
	return w.brokers[cluster.Leader[len("broker")]-'0']
}

// await may be called from any goroutine. After a failure it no longer waits.
func (w *world) await(what string, isSo func() bool) {
	deadline := time.Now().Add(hangLimit)
	for !isSo() && !w.Failed() {
		if time.Now().After(deadline) {
			w.Errorf("waited %s for %s", hangLimit, what)
		}
		outage.Sleep(w.Context(), scanEvery)
	}
}

func (w *world) connect(role string) (*pgx.Conn, error) {
	return pgx.Connect(w.Context(), w.postgres.URL(role, "gpuledger"))
}

// awaitRecovery returns when a new heartbeat of every living host has reached Postgres, with no gap before it.
func (w *world) awaitRecovery() {
	healedAt := time.Now()
	w.recovering.Store(true)
	defer w.recovering.Store(false)
	db, err := w.connect(local.Superuser)
	w.must(err)
	defer db.Close(w.Context())
	const isWhole = "SELECT count(*) > 0 FROM ledger.run WHERE run_id = $1 AND seq >= $2 AND missing_seq = 0"
	for _, h := range w.living() {
		w.await("a new heartbeat of "+h.name+" in Postgres", func() (landed bool) {
			for _, p := range w.processes {
				w.keepRunning(p)
			}
			for _, m := range h.witness.heartbeatsAfter(healedAt) {
				if !landed {
					w.must(db.QueryRow(w.Context(), isWhole, m.run, m.seq).Scan(&landed))
				}
			}
			return landed
		})
	}
}

func (w *world) living() []*host {
	return slices.DeleteFunc(slices.Clone(w.hosts), func(h *host) bool { return !h.diedAt.IsZero() })
}
