package migrations_test

import (
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/status"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/migrations"
	"github.com/gpuledger/gpuledger/schema"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func expectRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestAnotherReleasesSchemaIsRefused(t *testing.T) {
	s := stacktest.Idle(t)
	start := func() error {
		return ingest.Run(t.Context(), s.NATS, ingest.Config{DatabaseURL: s.URL(local.Ingester)})
	}
	s.Exec("UPDATE ledger.rules_version SET hash = 'other'")
	expectRefusal(t, start(), "views are from another release of gpuledger: run `gpuledger migrate`")
	s.Exec("DELETE FROM gpuledger_migrations WHERE version_id = (SELECT max(version_id) FROM gpuledger_migrations)")
	expectRefusal(t, start(), "older than this gpuledger: run `gpuledger migrate`")
	s.Exec("INSERT INTO gpuledger_migrations (version_id, is_applied) VALUES (9999, true)")
	expectRefusal(t, start(), "schema is version 9999")
	expectRefusal(t, migrations.Apply(t.Context(), s.URL(local.Owner)), "upgrade gpuledger")

	s.Unmigrate()
	expectRefusal(t, start(), "run `gpuledger migrate`")
	expectRefusal(t, status.Print(t.Context(), t.Output(), s.NATS, s.Reader), "run `gpuledger migrate`")
	var several errgroup.Group
	for range 3 {
		several.Go(func() error { return migrations.Apply(t.Context(), s.URL(local.Owner)) })
	}
	s.Must(several.Wait())
	s.Must(migrations.Check(t.Context(), s.Connect(local.Ingester)))
}

func TestUsersViewsAndGrantsSurviveAnUpgrade(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("gpu1", simulate.MI210)
	h.Start(simulate.Process{Job: "1", Uses: []int{0}})
	s.Collect(h)
	s.Exec(`CREATE ROLE analyst; GRANT SELECT ON jobs TO analyst;
		CREATE VIEW busy AS SELECT job_id, node_id FROM jobs JOIN process_visibility USING (job_id) WHERE used; GRANT SELECT ON busy TO gpuledger_reader;
		DO $$ DECLARE name text; BEGIN -- one on top of each of ours
			CREATE SCHEMA site;
			FOR name IN SELECT viewname FROM pg_views WHERE schemaname = 'public' LOOP
				EXECUTE format('CREATE VIEW site.%I AS SELECT * FROM public.%1$I', name);
			END LOOP;
		END $$`)
	const views = "SELECT count(*) FROM pg_views WHERE schemaname = 'site'"
	before := s.Rows(views)

	// Until the schema is its own again, the running ingester stores nothing and loses nothing.
	s.Exec("UPDATE ledger.rules_version SET hash = 'other'; UPDATE cache.job SET process_count = 99")
	s.Exec("UPDATE cache.stage SET version = 'other'")
	simulate.Report(h, schema.Facts, h.Epoch, schema.Process{Job: schema.Job{Scheduler: "slurm", JobID: "2"}})
	s.Must(h.Publish(t.Context(), s.NATS))
	if waiting, err := bus.Backlog(t.Context(), s.NATS, schema.Facts); err != nil || waiting.Msgs != 1 {
		t.Errorf("%d messages wait, %v", waiting.Msgs, err)
	}
	s.Must(migrations.Apply(t.Context(), s.URL(local.Owner)))
	s.Wait()
	s.Expect("SELECT job_id, process_count FROM jobs ORDER BY 1", "1|1", "2|1")
	s.Expect("SELECT *, has_table_privilege('analyst', 'jobs', 'SELECT') FROM busy", "1|2|t")
	s.Expect(views, before...)
}
