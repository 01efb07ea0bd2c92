package faulttest

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestAFullDiskUnderTheBrokerShowsAndPasses(t *testing.T) {
	needDisks(t)
	s := newSite(t)
	s.awaitPage(s.ingesterURL+"/readyz", http.StatusOK)

	free := s.fill(s.store(0))
	var want []string
	for id := range 9 {
		s.startJob(fmt.Sprint(id + 1))
		want = append(want, fmt.Sprint(id+1, ",running"))
	}
	s.awaitStatus(false, `Broker +FAILING(.|\n)*Queues +unknown`)
	s.awaitPage(s.ingesterURL+"/readyz", http.StatusServiceUnavailable, "gpuledger_streams_up is 0")
	s.awaitPage(s.collectorURL+"/readyz", http.StatusServiceUnavailable, "gpuledger_publish_up is 0")
	s.awaitRows("SELECT part FROM pipeline_health WHERE NOT is_working", "broker")

	free()
	s.awaitRows(jobStates, want...)
	s.awaitStatus(true, "Broker +working")
	s.awaitPage(s.ingesterURL+"/readyz", http.StatusOK)
	s.awaitPage(s.collectorURL+"/readyz", http.StatusOK)
}

func TestAStoppedIngesterShows(t *testing.T) {
	s := newSite(t)
	s.ingester.stop(syscall.SIGTERM)
	s.awaitStatus(false, `Broker +working\nIngester +FAILING: none is at work`)
	output, err := s.operate(local.Reader, "status", "--wait", "--timeout", "3s")
	if err == nil || !strings.Contains(output, "the ingester fails") {
		t.Errorf("status --wait gives %v, and says: %s", err, output)
	}
}

func TestALostQuorumShows(t *testing.T) {
	w := newWorld(t)
	w.awaitRecovery()
	s := &site{world: w}
	_, ingester := s.daemon("ingest", "--database-url", w.postgres.URL(local.Ingester, "gpuledger"),
		"--stream-size", streamSize)
	w.awaitPage(ingester+"/readyz", http.StatusOK)

	w.brokers[2].stop(syscall.SIGKILL)
	s.awaitStatus(true, "Broker +working, but only 2 of 3")
	w.brokers[1].stop(syscall.SIGKILL)
	if output, err := w.operate(local.Reader, "status", "--wait", "--timeout", "8s"); err == nil ||
		!strings.Contains(output, "the broker fails") {
		t.Errorf("status --wait gives %v, and says: %s", err, output)
	}
	w.awaitPage(ingester+"/readyz", http.StatusServiceUnavailable, "gpuledger_streams_up is 0")
	w.awaitPage(ingester+"/metrics", http.StatusOK, "gpuledger_streams_up 0", "gpuledger_nats_up 1")
}

// The test stands in for whatever would kill an ingester, such as a lack of memory, while it stores one job.
func TestAMessageThatKillsIngestersIsQuarantined(t *testing.T) {
	s := newSite(t)
	admin := func(sql string) error { return s.postgres.Admin(t.Context(), "gpuledger", sql) }
	s.must(admin(`CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(60); END';
		CREATE TRIGGER stall BEFORE INSERT ON ledger.process FOR EACH ROW WHEN (NEW.job_id = '13')
		EXECUTE FUNCTION stall()`))
	const stalled = " FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
	hasAny := func(from string) bool { return admin("SELECT 1 / count(*)"+from) == nil }

	deadly := s.startJob("13")
	deaths := 0
	s.await("the quarantine", func() bool {
		if hasAny(stalled) {
			s.ingester.stop(syscall.SIGKILL)
			s.must(admin("SELECT pg_terminate_backend(pid, 5000)" + stalled))
			s.ingester.start()
			deaths++
		}
		return hasAny(" FROM quarantine WHERE reason = '3 ingesters died while they stored it'")
	})
	if deaths > 5 {
		t.Errorf("%d ingesters died", deaths)
	}

	s.must(admin("DROP TRIGGER stall ON ledger.process"))
	s.tree.End(deadly)
	s.startJob("14")
	s.awaitRows("SELECT state FROM jobs WHERE job_id = '14'", "running")
	s.awaitRows("SELECT count(*) FROM quarantine WHERE subject NOT LIKE '%.process'", "0")
}

func TestSIGTERMEndsAProcessThatIsStuck(t *testing.T) {
	t.Parallel()
	w := &world{T: t, binary: stacktest.Binary(t), logs: t.TempDir()}
	// Nothing interrupts the reading of a named pipe.
	config := filepath.Join(t.TempDir(), "nats.conf")
	w.must(syscall.Mkfifo(config, 0o600))
	broker := w.newProcess("broker", nil, w.binary, "broker", config)
	broker.start()
	writer, err := os.OpenFile(config, os.O_WRONLY, 0)
	w.must(err)
	defer writer.Close()

	broker.stop(syscall.SIGTERM)
	if broker.logged("gave up on a clean stop") != 1 {
		t.Error("it did not say why it ended")
	}
}
