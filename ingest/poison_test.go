package ingest_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// endlessName nests conversion operators. Each level doubles the time that demangling takes.
func endlessName(depth int) string {
	return "_ZN1AcvT_I" + strings.Repeat("N1AcvT_I", depth) + "iEE" + strings.Repeat("EE", depth) + "v"
}

func TestNamesThatTakeYearsStayRawAndCostOnlyTheirHost(t *testing.T) {
	s := stacktest.New(t)
	hostile, honest := s.Host("hostile", simulate.MI210), s.Host("honest", simulate.MI210)
	var names []schema.Kernel
	for depth := range 600 {
		names = append(names, schema.Kernel{Name: endlessName(40 + depth)})
	}
	simulate.Report(hostile, schema.Facts, time.Now(), append(names, schema.Kernel{Name: "_Z4gemmPf"})...)
	s.Publish(hostile.Outbox...)
	s.Publish(report(honest, schema.Facts, schema.Kernel{Name: "_Z4axpyPf"}), process(honest, "1"))
	s.Wait()

	s.Exec("CREATE VIEW names AS SELECT * FROM ledger.kernel; GRANT SELECT ON names TO PUBLIC")
	const demangled = "SELECT demangled FROM names WHERE demangled <> name ORDER BY 1"
	s.Expect("SELECT (SELECT count(*) FROM names), (SELECT count(*) FROM quarantine), job_id FROM jobs", "602|0|1")
	s.Expect(demangled, "axpy(float*)")

	s.Publish(report(honest, schema.Facts, schema.Kernel{Name: "_Z4gemmPf"}))
	s.Wait()
	s.Expect(demangled, "axpy(float*)", "gemm(float*)")
}

func TestAMessageThatTakesTooLongIsQuarantined(t *testing.T) {
	s := stacktest.Idle(t)
	s.Ingest(ingest.Config{})()
	s.Exec(`CREATE FUNCTION crawl() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(60); RETURN NEW; END';
		CREATE TRIGGER crawl BEFORE INSERT ON ledger.process FOR EACH ROW WHEN (NEW.job_id = 'slow')
		EXECUTE FUNCTION crawl()`)
	h, other := s.Host("gpu1", simulate.MI210), s.Host("gpu2", simulate.MI210)
	s.Publish(process(other, "1"), process(h, "slow"), process(other, "2"))

	s.Background(func(ctx context.Context) error {
		config := ingest.Config{DatabaseURL: s.URL(local.Ingester), Logger: s.Logger()}
		return ingest.RunWithin(ctx, s.NATS, config, 3*time.Second)
	})
	s.Wait()
	s.Expect("SELECT job_id FROM jobs UNION ALL SELECT reason FROM quarantine ORDER BY 1",
		"1", "2", "it takes too long to store: over 3s")

	// A message that only waits for a lock is not at fault.
	s.Exec("BEGIN; LOCK ledger.process IN SHARE MODE")
	s.Publish(process(other, "3"))
	s.Exec("SELECT pg_sleep(7); COMMIT")
	s.Wait()
	s.Expect("SELECT (SELECT count(*) FROM jobs), count(*) FROM quarantine", "3|1")
}

func TestIngestersThatAllHaveOneMessageDoNotTakeEachOtherForDead(t *testing.T) {
	const ingesters = 6
	s := stacktest.Idle(t)
	for range ingesters {
		s.Ingest(ingest.Config{RedeliverAfter: 20 * time.Millisecond})
	}

	s.Exec("BEGIN; LOCK ledger.process IN SHARE MODE")
	s.Publish(process(s.Host("gpu1", simulate.MI210), "1"))
	s.Exec("SELECT pg_sleep(3); COMMIT")
	s.Wait()
	s.Expect("SELECT (SELECT count(*) FROM jobs), count(*) FROM quarantine", "1|0")
}
