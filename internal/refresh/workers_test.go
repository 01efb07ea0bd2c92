package refresh_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// wideFleet returns the simulated past of 210 hosts and as many jobs, which is more than two batches of each.
// The hosts report in step. Each job spans the seven of its cluster, so that workers meet in its totals.
func wideFleet(s *stacktest.Stack, end time.Time) (messages []simulate.Message) {
	const clusters, hosts = 30, 7
	run := simulate.Run{From: end.Add(-40 * time.Minute), To: end}
	for gpu := range hosts {
		job := simulate.PastJob{
			ID: fmt.Sprint(gpu + 1), User: fmt.Sprint("user", gpu%2), Granted: []int{gpu}, VRAM: 1 << 30,
			From: run.From.Add(time.Minute), To: end.Add(-time.Minute),
		}
		if gpu > 0 {
			job.Uses = job.Granted
		}
		run.Jobs = append(run.Jobs, job)
	}
	template := simulate.NewHost(s.TempDir(), "template", simulate.MI210, run.From)
	template.Replay(run)
	s.Must(template.Err)

	for _, m := range template.Outbox {
		subject, err := schema.ParseSubject(m.Subject)
		s.Must(err)
		for i := range clusters * hosts {
			subject.Cluster, subject.Host = fmt.Sprint("cluster", i%clusters), fmt.Sprint("host", i)
			messages = append(messages, simulate.Message{Subject: subject.String(), Payload: m.Payload})
		}
	}
	return messages
}

// deriveBacklog lands the messages first, and dates their marks ahead, so that none runs out of patience.
func deriveBacklog(s *stacktest.Stack, messages []simulate.Message, workers int, meanwhile func()) {
	land(s, messages...)
	s.Exec("UPDATE cache.mark SET since = now() + interval '1 hour'")
	s.Ingest(ingest.Config{RefreshWorkers: workers})
	meanwhile()
	s.Eventually("SELECT items FROM refresh_backlog", "0")
	s.Expect("SELECT error FROM refresh_failures")
}

// holdUp stops every worker that reaches a table of the cache. It returns a function that waits for three, kills one
// of them, and lets the others go on.
func holdUp(s *stacktest.Stack, table string) (killOne func()) {
	holder, err := s.Connect(local.Superuser).BeginTx(s.Context(), pgx.TxOptions{})
	s.Must(err)
	_, err = holder.Exec(s.Context(), "LOCK TABLE cache."+table+" IN SHARE MODE")
	s.Must(err)

	waiting := fmt.Sprintf(`FROM pg_locks JOIN pg_class c ON c.oid = relation
		WHERE NOT granted AND relname = '%s'
		  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, table)
	return func() {
		s.Eventually("SELECT count(*) "+waiting, "3")
		s.Exec("SELECT pg_terminate_backend(min(pid)) " + waiting)
		s.Must(holder.Rollback(s.Context()))
	}
}

func TestWorkersShareABacklog(t *testing.T) {
	const derived = `SELECT v::text FROM job_usage v UNION ALL SELECT v::text FROM usage_daily v
		UNION ALL SELECT v::text FROM capacity_hourly v WHERE granted_hours > 0
		UNION ALL SELECT v::text FROM job_findings v UNION ALL SELECT v::text FROM job_verdicts v ORDER BY 1`
	alone, together := stacktest.Idle(t), stacktest.Idle(t)
	messages := wideFleet(alone, time.Now().Add(-2*time.Hour).Truncate(time.Second))

	// No job is judged while marks or hosts wait, each of which would have it judged again.
	alone.Exec(`CREATE FUNCTION too_soon() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN
			PERFORM nextval('too_soon') WHERE EXISTS (TABLE cache.mark) OR EXISTS (TABLE cache.stale_host);
			RETURN NULL;
		END $$;
		CREATE SEQUENCE too_soon;
		GRANT ALL ON too_soon TO PUBLIC;
		CREATE TRIGGER too_soon AFTER INSERT ON cache.judgement EXECUTE FUNCTION too_soon()`)
	deriveBacklog(alone, messages, 1, func() {})
	alone.Expect("SELECT is_called FROM too_soon", "f")
	alone.Expect("SELECT code, count(*) FROM job_findings GROUP BY 1 ORDER BY 1", "GRANTED_IDLE|30", "NEVER_STARTED|30")

	killAtJobs, killAtHosts := holdUp(together, "kernel_day"), holdUp(together, "card_hour")
	deriveBacklog(together, messages, 3, func() {
		killAtHosts()
		killAtJobs()
		together.Ingest(ingest.Config{RefreshWorkers: 3})
	})
	together.Expect(derived, alone.Rows(derived)...)
}
