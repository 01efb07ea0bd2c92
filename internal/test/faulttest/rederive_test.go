package faulttest

import (
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// derived has what the refresh must get the same, whatever the order and the pieces in which the facts came.
var derived = map[string]string{
	"jobs": "SELECT job_id, job_key::text, started_at, ended_at, hosts, gpu_count, process_count FROM jobs",
	"jobs' hours": `SELECT job_key::text, granted, touched, busy, no_data, energy FROM cache.job_usage
		WHERE (granted, touched, busy, no_data, energy) <> (0, 0, 0, 0, 0)`,
	"fleet's hours": `SELECT hour, present, granted, touched, busy, no_data, energy FROM cache.capacity_hour
		WHERE (present, granted, touched, busy, no_data, energy) <> (0, 0, 0, 0, 0, 0)`,
	"findings":        "SELECT job_id, code, severity, evidence FROM job_findings",
	"hosts' findings": "SELECT host, code, severity FROM host_findings WHERE code <> 'COLLECTOR_SILENT'",
}

// rederive copies the ledger of a pipeline at rest, derives all from it at once, and compares the two.
func (w *world) rederive() {
	const scratch = "scratch"
	for _, ingester := range w.ingesters {
		ingester.stop(syscall.SIGTERM)
	}
	w.must(w.postgres.Admin(w.Context(), "postgres", "CREATE DATABASE "+scratch+" TEMPLATE gpuledger"))
	defer func() { w.check(w.postgres.Admin(w.Context(), "postgres", "DROP DATABASE "+scratch+" WITH (FORCE)")) }()
	for _, ingester := range w.ingesters {
		ingester.start()
	}

	forget, err := os.ReadFile("testdata/forget_derived.sql")
	w.must(err)
	w.must(w.postgres.Admin(w.Context(), scratch, string(forget)))

	const anyPort, password = -1, "test"
	broker, err := local.StartBroker(w.TempDir(), anyPort, password)
	w.must(err)
	defer broker.Shutdown()
	url := local.BrokerURL(broker.Addr().(*net.TCPAddr).Port, password)
	conn, err := bus.Connect(bus.Access{URL: url})
	w.must(err)
	defer conn.Close()
	ingester := w.newProcess(scratch, nil, w.binary, "ingest",
		"--nats-url", url, "--database-url", w.postgres.URL(local.Ingester, scratch))
	ingester.start()
	defer ingester.stop(syscall.SIGTERM)

	open := func(database string) audit {
		db, err := pgx.Connect(w.Context(), w.postgres.URL(local.Superuser, database))
		w.must(err)
		return audit{world: w, db: db, totals: map[string]int{}}
	}
	fresh, grown := open(scratch), open("gpuledger")
	defer fresh.db.Close(w.Context())
	defer grown.db.Close(w.Context())
	w.awaitViews("a derivation from scratch", conn, fresh.db)

	for what, query := range derived {
		grown.same(what+", against those from scratch", fresh.rows(query), grown.rows(query))
	}
	w.Logf("compared %v", grown.totals)
	w.keepDatabaseIfFailed()
}

// keepDatabaseIfFailed is for a look at what differs.
func (w *world) keepDatabaseIfFailed() {
	if w.Failed() {
		w.check(stacktest.BaseBackup(w.postgres, filepath.Join(w.logs, "postgres")))
	}
}
