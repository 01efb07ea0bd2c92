package refresh_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/status"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/queries"
	"github.com/gpuledger/gpuledger/schema"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// watchedHost returns a host whose collector has reported its hardware, and has watched it for that long.
func watchedHost(s *stacktest.Stack, epoch time.Time, watched time.Duration) (h *simulate.Host, topologyHash string) {
	h = simulate.NewHost(s.TempDir(), "gpu1", simulate.MI210, epoch)
	h.Replay(simulate.Run{From: epoch.Add(-time.Minute), To: epoch})
	simulate.Report(h, schema.Facts, epoch, schema.Heartbeat{SinceNS: int64(h.Uptime(epoch.Add(-watched)))})

	for _, m := range h.Outbox {
		subject, err := schema.ParseSubject(m.Subject)
		s.Must(err)
		if subject.Kind == (schema.Topology{}).Kind() {
			_, topologies, err := schema.Decode[schema.Topology](m.Payload)
			s.Must(err)
			topologyHash = topologies[0].Hash
		}
	}
	return h, topologyHash
}

// endedProcess returns a process that could open all GPUs, and used the first.
func endedProcess(h *simulate.Host, topologyHash string, pid int, from, to time.Time) schema.Process {
	ended := int64(h.Uptime(to))
	return schema.Process{
		ProcessID:    schema.ProcessID{PID: int32(pid), StartTicks: int64(h.Uptime(from) / (10 * time.Millisecond))},
		TopologyHash: &topologyHash,
		Env:          simulate.Env{},
		OpenedKFD:    true,
		Accessible:   h.GPUs,
		Used:         h.GPUs[:1],
		EndedNS:      &ended,
	}
}

// A handWorker runs the stages through queries.Refresh, so that a test can look between turns.
type handWorker struct {
	*stacktest.Stack
	conn *pgx.Conn
}

func newHandWorker(s *stacktest.Stack) handWorker { return handWorker{s, s.Connect(local.Ingester)} }

// round gives each stage one turn. It returns whether any had work, and how many stored rows they read.
func (w handWorker) round(marks int) (worked bool, rowsRead int64) {
	const settings = "SET LOCAL gpuledger.marks = %d; SET LOCAL gpuledger.batch = 100; SET LOCAL timezone = 'UTC';" +
		" SET LOCAL random_page_cost = 1.1; SET LOCAL jit = off"
	const readSQL = `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class
		WHERE relnamespace IN ('ledger'::regnamespace, 'cache'::regnamespace)`

	ctx := w.Context()
	for _, scripts := range queries.Refresh() {
		w.Must(pgx.BeginFunc(ctx, w.conn, func(tx pgx.Tx) error {
			var before, after int64
			w.Must(tx.QueryRow(ctx, readSQL).Scan(&before))
			_, err := tx.Exec(ctx, fmt.Sprintf(settings, marks))
			w.Must(err)

			taken, err := tx.Exec(ctx, scripts[0].SQL)
			if err != nil || taken.RowsAffected() == 0 {
				return err
			}
			worked = true
			for _, script := range scripts[1:] {
				if _, err := tx.Exec(ctx, script.SQL); err != nil {
					return fmt.Errorf("%s: %w", script.Name, err)
				}
			}

			w.Must(tx.QueryRow(ctx, readSQL).Scan(&after))
			rowsRead += after - before
			return nil
		}))
	}
	return worked, rowsRead
}

// finish works until nothing is left, and returns how many stored rows it read.
func (w handWorker) finish() (rowsRead int64) {
	for {
		worked, rows := w.round(2000)
		rowsRead += rows
		if !worked {
			return rowsRead
		}
	}
}

// land stores messages and derives nothing from them, as the test holds the turn meanwhile.
func land(s *stacktest.Stack, messages ...simulate.Message) {
	holder := s.Connect(local.Ingester)
	s.Must(pgx.BeginFunc(s.Context(), holder, func(tx pgx.Tx) error {
		if _, err := tx.Exec(s.Context(), "LOCK TABLE cache.turn IN EXCLUSIVE MODE"); err != nil {
			return err
		}
		stop := s.Ingest(ingest.Config{})
		defer stop()
		s.Publish(messages...)
		return status.WaitForBroker(s.Context(), s.NATS)
	}))
}
