package ingest_test

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/migrations"
)

func TestFailuresStoredWithNoCodeGetOne(t *testing.T) {
	const lastOfFirstRelease = 9
	s := stacktest.Idle(t)
	s.Unmigrate()
	db := stdlib.OpenDB(*s.Connect(local.Owner).Config())
	defer db.Close()
	tables, err := goose.NewProvider(goose.DialectPostgres, db, os.DirFS("../migrations"),
		goose.WithTableName("gpuledger_migrations"))
	s.Must(err)
	_, err = tables.UpTo(t.Context(), lastOfFirstRelease)
	s.Must(err)

	s.Exec("INSERT INTO ledger.host (host_key, cluster, host) VALUES (gen_random_uuid(), 'default', 'gpu1')")
	s.Exec(`INSERT INTO ledger.failure (host_key, run_id, source, since_ns, seq, uptime_ns, read_at, error, is_over)
		SELECT host_key, gen_random_uuid(), source, 0, 1, 0, now(), error, true
		FROM ledger.host, (VALUES
			('processes', 'the read hangs'),
			('processes', 'process 7: the read hangs'),
			('processes', 'more than 4096 processes: the rest are not recorded'),
			('slurm', 'the read hangs')) AS stored (source, error)`)
	s.Must(migrations.Apply(t.Context(), s.URL(local.Owner)))

	s.Expect("SELECT source, left(error, 9), code, is_blind FROM source_failures ORDER BY source, error",
		"processes|more than|too_many|t",
		"processes|process 7|partial|f",
		"processes|the read |unreadable|t",
		"slurm|the read |unreadable|f")
}
