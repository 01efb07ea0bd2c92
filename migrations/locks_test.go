package migrations_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/migrations"
)

const outdateViews = "UPDATE ledger.rules_version SET hash = 'the last release'"

// A migration is Apply in the background, with its log.
type migration struct {
	stack *stacktest.Stack
	done  chan error

	mutex sync.Mutex
	log   strings.Builder
}

func startMigration(ctx context.Context, s *stacktest.Stack) *migration {
	m := &migration{stack: s, done: make(chan error, 1)}
	usual := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(m, nil)))
	s.Cleanup(func() { slog.SetDefault(usual) })

	go func() { m.done <- migrations.Apply(ctx, s.URL(local.Owner)) }()
	return m
}

func (m *migration) Write(line []byte) (int, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.log.Write(line)
}

func (m *migration) hasLogged(text string) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return strings.Contains(m.log.String(), text)
}

func (m *migration) awaitLog(text string) {
	m.stack.Helper()
	for !m.hasLogged(text) {
		select {
		case err := <-m.done:
			m.stack.Fatalf("migrate ended with %v, and never logged %q", err, text)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// hold opens a transaction that keeps the locks of a statement.
func hold(s *stacktest.Stack, role, sql string) pgx.Tx {
	s.Helper()
	tx, err := s.Connect(role).Begin(s.Context())
	s.Must(err)
	_, err = tx.Exec(s.Context(), sql)
	s.Must(err)
	return tx
}

func named(tx pgx.Tx, role string) string {
	return fmt.Sprintf("pid=%d role=%s", tx.Conn().PgConn().PID(), role)
}

// expectNoLocks checks that migrate neither holds nor asks for a lock behind which anyone could queue.
func expectNoLocks(s *stacktest.Stack) {
	s.Helper()
	s.Eventually(`SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE datname = current_database() AND usename = 'gpuledger_owner'
		  AND locktype = 'relation' AND mode <> 'AccessShareLock'`, "0")
}

func TestMigrateNamesTheReaderInItsWayAndLetsOthersBy(t *testing.T) {
	s := stacktest.Idle(t)
	reader := hold(s, local.Reader, "SELECT FROM jobs")
	s.Exec(outdateViews)

	m := startMigration(t.Context(), s)
	m.awaitLog(named(reader, local.Reader))
	expectNoLocks(s)
	s.Expect("SELECT count(*) FROM jobs, hosts, processes", "0")

	s.Must(reader.Rollback(t.Context()))
	s.Must(<-m.done)
	s.Must(migrations.Check(t.Context(), s.Admin))
}

func TestMigrateNamesWhoHasTheTurnAndCanBeStopped(t *testing.T) {
	s := stacktest.Idle(t)
	refresh := hold(s, local.Ingester, "SELECT rules.take_turn()")
	s.Exec(outdateViews)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	m := startMigration(ctx, s)
	m.awaitLog(named(refresh, local.Ingester))
	s.Expect("SELECT count(*) FROM jobs", "0")

	stop()
	expectRefusal(t, <-m.done, "context canceled")
	expectNoLocks(s)
}

// A transaction that has read one view asks for the others while migrate is waiting for the first.
func TestNeitherMigrateNorAReaderLosesADeadlock(t *testing.T) {
	s := stacktest.Idle(t)
	for _, first := range []string{"hosts", "jobs", "quarantine"} {
		reader := hold(s, local.Reader, "SELECT FROM "+first)
		s.Exec(outdateViews)
		m := startMigration(t.Context(), s)

		const waits = "SELECT count(*) FROM pg_locks WHERE NOT granted"
		for s.Rows(waits)[0] == "0" && !m.hasLogged("waits for") {
			time.Sleep(time.Millisecond)
		}
		_, err := reader.Exec(t.Context(), "SELECT FROM job_findings, host_findings, processes, hosts, jobs")
		s.Must(err)
		s.Must(reader.Commit(t.Context()))
		s.Must(<-m.done)
	}
}

func TestMigrateGetsThroughReadersThatPoll(t *testing.T) {
	s := stacktest.Idle(t)
	polling, stop := context.WithCancel(t.Context())
	defer stop()

	var readers errgroup.Group
	for _, query := range []string{"SELECT FROM hosts, jobs, processes", "SELECT FROM processes, jobs, hosts"} {
		db := s.Connect(local.Reader)
		readers.Go(func() error {
			for polling.Err() == nil {
				if _, err := db.Exec(t.Context(), query); err != nil {
					return err
				}
			}
			return nil
		})
	}

	for range 3 {
		s.Exec(outdateViews)
		s.Must(migrations.Apply(t.Context(), s.URL(local.Owner)))
	}
	stop()
	s.Must(readers.Wait())
}

func TestABackupStopsNeitherIngestNorReaders(t *testing.T) {
	s := stacktest.New(t)
	finish := s.StartBackup(local.Superuser)

	h := s.Host("gpu1", simulate.MI210)
	h.Start(simulate.Process{Job: "1"})
	s.Collect(h)
	s.Expect("SELECT job_id FROM jobs", "1")

	// No view can be replaced while a backup has it, so migrate waits, with nobody behind it.
	s.Exec(outdateViews)
	m := startMigration(t.Context(), s)
	m.awaitLog("application=pg_dump")
	expectNoLocks(s)
	s.Expect("SELECT job_id FROM jobs", "1")

	s.Must(finish())
	s.Must(<-m.done)
}

func TestMigrateWarnsOfRolesThatCannotEndReaders(t *testing.T) {
	s := stacktest.Idle(t)
	warns := func() bool {
		m := startMigration(t.Context(), s)
		s.Must(<-m.done)
		return m.hasLogged("gpuledger migrate --print-roles")
	}

	s.Exec("REVOKE pg_signal_backend FROM gpuledger_owner")
	if !warns() {
		t.Error("no warning of the roles of release 0.1")
	}
	s.Exec(migrations.Roles)
	if warns() {
		t.Error("a warning of roles that are up to date")
	}
}

func TestTheRolesLimitReadersAndKeepASitesChoice(t *testing.T) {
	s := stacktest.Idle(t)
	const limits = `SELECT name, reset_val FROM pg_settings WHERE name = 'idle_in_transaction_session_timeout'
		UNION ALL SELECT 'tcp_user_timeout', current_setting('tcp_user_timeout')`
	s.Expect(limits, "idle_in_transaction_session_timeout|600000", "tcp_user_timeout|600000")

	s.Exec("ALTER ROLE gpuledger_reader SET idle_in_transaction_session_timeout = '1h'")
	defer s.Exec("ALTER ROLE gpuledger_reader RESET ALL")
	s.Exec(migrations.Roles)
	s.Reader = s.Connect(local.Reader)
	s.Expect(limits, "idle_in_transaction_session_timeout|3600000", "tcp_user_timeout|600000")
}

// Without LOCK TABLE a file may wait long for its locks, and readers would queue behind these.
func TestAFileThatStopsReadersSaysLockTable(t *testing.T) {
	const filesOfFirstRelease = 9 // they run only on an empty database
	stopsReaders := regexp.MustCompile(`(?m)^(ALTER TABLE \S+\s+(ADD|ALTER|DROP|RENAME)|DROP (TABLE|INDEX)|TRUNCATE)`)

	stopsNobody := regexp.MustCompile(`ALTER \w+ SET STATISTICS`)
	names, _ := filepath.Glob("0*.sql") // the pattern is valid
	for _, name := range names[filesOfFirstRelease:] {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		text = stopsNobody.ReplaceAll(text, nil)
		if stopsReaders.Match(text) && !strings.Contains(string(text), "\nLOCK TABLE ") {
			t.Errorf("%s has %q, and no line that starts with LOCK TABLE", name, stopsReaders.Find(text))
		}
	}
}
