package tabular_test

import (
	"bufio"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/read/tabular"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// A transactionSpy notes whether anything is written while a connection has a transaction.
type transactionSpy struct {
	db          *pgx.Conn
	wrote, held bool
}

func (spy *transactionSpy) Write(p []byte) (int, error) {
	const idle = 'I'
	spy.wrote = true
	spy.held = spy.held || spy.db.PgConn().TxStatus() != idle
	return len(p), nil
}

func TestATableOrAShortResultIsWrittenAfterItsTransaction(t *testing.T) {
	s := stacktest.Idle(t)
	for format, rows := range map[string]int{"table": 1000, "csv": 10, "json": 10, "parquet": 10} {
		spy := &transactionSpy{db: s.Reader}
		const query = "SELECT repeat('x', 200) FROM generate_series(1, $1::integer)"
		s.Must(tabular.Query(t.Context(), spy, s.Reader, format, query, rows))
		if !spy.wrote || spy.held {
			t.Errorf("%s: wrote is %t, and held is %t", format, spy.wrote, spy.held)
		}
	}
}

func TestOutputLeftInAPagerHoldsNothingPastTheTimeLimit(t *testing.T) {
	for name, isSuspended := range map[string]bool{"running": false, "suspended": true} {
		t.Run(name, func(t *testing.T) {
			s := stacktest.Idle(t)
			cmd := exec.CommandContext(t.Context(), stacktest.Binary(t),
				"sql", "--timeout", "2s", "--format", "csv", endless+", (SELECT count(*) FROM jobs)")
			cmd.Env = append(cmd.Environ(), "GPULEDGER_DATABASE_URL="+s.URL(local.Reader), "PGAPPNAME=paged")
			var stderr strings.Builder
			cmd.Stderr = &stderr
			pipe, err := cmd.StdoutPipe()
			s.Must(err)
			s.Must(cmd.Start())

			pager := bufio.NewReader(pipe)
			_, _ = pager.ReadString('\n') // on a very slow machine, the limit comes before the first line
			if isSuspended {
				s.Must(cmd.Process.Signal(syscall.SIGSTOP))
			}
			s.Eventually("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'paged'", "0")

			s.Must(cmd.Process.Signal(syscall.SIGCONT))
			_, err = io.Copy(io.Discard, pager)
			s.Must(err)
			if err := cmd.Wait(); err == nil || !strings.Contains(stderr.String(), "stopped after 2s") {
				t.Errorf("got %v and %q", err, stderr.String())
			}
		})
	}
}
