package refresh_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/status"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// spoil makes one cache of each stage wrong, as an earlier rule might have.
const spoil = `UPDATE cache.job SET process_count = 99;
	UPDATE cache.job_finding SET fix = 'wrong';
	UPDATE cache.hour SET granted = granted + 3600000 WHERE job_key IS NULL;
	UPDATE cache.capacity_hour c SET granted = (
		SELECT sum(granted) FROM cache.hour WHERE (hour, model) = (c.hour, c.model) AND job_key IS NULL)`

func TestOnlyTheStagesThatChangedDeriveHistoryAgain(t *testing.T) {
	s := stacktest.New(t)
	s.Publish(stacktest.Story(t, time.Now())...)
	s.Wait()
	const grantedSQL = "SELECT round(sum(granted_hours)::numeric, 3) FROM capacity_hourly"
	areRight := fmt.Sprintf(`SELECT (SELECT max(process_count) < 99 FROM jobs),
		(SELECT bool_and(fix <> 'wrong') FROM job_findings), (%s) = %s`, grantedSQL, s.Rows(grantedSQL)[0])

	s.Exec(spoil)
	s.Upgrade()
	s.Expect("SELECT * FROM refresh_backlog", "0|NULL|NULL|NULL")
	s.Expect(areRight, "f|f|f")

	s.Upgrade("jobs")
	s.Wait()
	s.Expect(areRight, "f|t|f")

	s.Exec("UPDATE cache.job_finding SET fix = 'wrong'")
	s.Upgrade("hosts")
	s.Wait()
	s.Expect(areRight, "f|f|t")

	s.Exec(spoil)
	s.Upgrade("facts")
	s.Wait()
	s.Expect(areRight, "t|t|t")
	s.Expect("SELECT * FROM refresh_backlog", "0|NULL|NULL|NULL")
}

func TestHistoryGoesNewestFirstAndBehindNewJobs(t *testing.T) {
	s, epoch := stacktest.Idle(t), time.Now()
	h, topology := watchedHost(s, epoch, time.Hour)
	report := func(jobID int, at time.Time) {
		p := endedProcess(h, topology, jobID, at.Add(-time.Minute), at)
		p.Job = schema.Job{Scheduler: "slurm", JobID: fmt.Sprint(jobID)}
		simulate.Report(h, schema.Facts, at, p)
		land(s, h.Outbox...)
		h.Outbox = nil
	}
	for day := 1; day <= 4; day++ {
		report(day, epoch.AddDate(0, 0, day-5))
	}
	worker := newHandWorker(s)
	worker.finish()

	s.Exec("UPDATE cache.job SET process_count = 99")
	s.Upgrade("facts")
	s.Upgrade("jobs") // comes before the first is done, and must not lose it

	// Until the cursor passes, the views give the old answers, and say so. New data is not behind.
	s.Expect("SELECT count(*) FROM jobs WHERE process_count = 99", "4")
	s.Expect("SELECT oldest_at IS NOT NULL, oldest_queued_at, old_rules_before <= now() FROM refresh_backlog",
		"t|NULL|t")
	var printed strings.Builder
	err := status.Print(t.Context(), &printed, s.NATS, s.Reader) // it fails, as this test has no ingester
	if !strings.Contains(printed.String(), "new rules have yet to reach the time before") {
		t.Errorf("status gives %v, and says:\n%s", err, &printed)
	}

	const doneSQL = "SELECT string_agg(job_id, ' ' ORDER BY job_id) FROM jobs WHERE process_count = 1"
	var order []string
	for len(order) < 4 {
		if worked, _ := worker.round(1); !worked {
			t.Fatalf("the refresh stopped after %q", order)
		}
		done := s.Rows(doneSQL)[0]
		if done == "NULL" || len(order) > 0 && done == order[len(order)-1] {
			continue
		}
		order = append(order, done)
		if len(order) == 1 {
			report(5, epoch)
		}
	}
	if got := strings.Join(order, ", "); got != "4, 3 4, 3 4 5, 2 3 4 5" { // 3 was queued when 5 came
		t.Errorf("the jobs were derived in the order %s", got)
	}
}

func TestAnUpgradeDropsOldDerivationsAndRetriesWhatWasSkipped(t *testing.T) {
	s := stacktest.Idle(t)
	s.Exec(`CREATE FUNCTION ledger.fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'simulated'; END $$;
		CREATE TRIGGER fail BEFORE INSERT ON cache.job_finding FOR EACH ROW EXECUTE FUNCTION ledger.fail();
		UPDATE cache.stage SET version = 'first'`)
	s.Ingest(ingest.Config{})
	h := s.Host("gpu1", simulate.MI210)
	h.Start(simulate.Process{Job: "1", Granted: []int{0}, Env: simulate.Env{"HIP_VISIBLE_DEVICES": ""}})
	s.Collect(h)
	const outcome = "SELECT (SELECT count(*) FROM refresh_failures), EXISTS (SELECT FROM job_findings)"
	s.Expect(outcome, "1|f")

	s.Exec("DROP TRIGGER fail ON cache.job_finding")
	s.Upgrade()
	s.Wait()
	s.Expect(outcome, "0|t")

	var stored, used int
	s.Must(s.Admin.QueryRow(t.Context(), `SELECT count(*), count(process_key)
		FROM cache.visibility LEFT JOIN cache.process USING (derivation_key)`).Scan(&stored, &used))
	if stored != 8 || used != 8 {
		t.Errorf("%d rows of visibility are stored and %d used, for one process and 8 GPUs", stored, used)
	}
}
