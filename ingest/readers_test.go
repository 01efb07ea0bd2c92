package ingest_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/migrations"
)

const (
	shortReaderTimeout = 200 * time.Millisecond

	liftOwnLimits = "SET idle_in_transaction_session_timeout = 0; SET tcp_user_timeout = 0"
	keepSnapshot  = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM jobs"
)

// newLogin makes a role, gives it a right, and connects as it.
func newLogin(s *stacktest.Stack, name, right string) *pgx.Conn {
	config := s.Admin.Config()
	config.User = config.Database + "_" + name // roles belong to the whole server
	config.Password = "test"
	s.Exec("CREATE ROLE " + config.User + " LOGIN PASSWORD 'test'")
	s.Exec("GRANT CONNECT ON DATABASE " + config.Database + " TO " + config.User)
	s.Exec("GRANT " + right + " TO " + config.User)

	db, err := pgx.ConnectConfig(s.Context(), config)
	s.Must(err)
	s.Cleanup(func() { _ = db.Close(context.Background()) })
	return db
}

// leaveAfter runs statements, and then leaves the session as it is.
func leaveAfter(s *stacktest.Stack, db *pgx.Conn, statements ...string) *pgx.Conn {
	for _, sql := range statements {
		_, err := db.Exec(s.Context(), sql)
		s.Must(err)
	}
	return db
}

// awaitEnd returns when the session is gone. It asks as the superuser, since a reader may itself be ended.
func awaitEnd(s *stacktest.Stack, db *pgx.Conn) {
	for exists := true; exists; time.Sleep(20 * time.Millisecond) {
		const query = "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE pid = $1)"
		s.Must(s.Admin.QueryRow(s.Context(), query, db.PgConn().PID()).Scan(&exists))
	}
}

func TestReadersThatStayAreEndedAndBackupsAreNot(t *testing.T) {
	awayFromMidnight()
	s := stacktest.Idle(t)
	leaveAfter(s, s.Connect(local.Owner), "CREATE VIEW our_jobs AS SELECT job_id FROM jobs; CREATE TABLE notes ()")

	backups := []func() error{s.StartBackup(local.Superuser), s.StartBackup(local.Owner)}
	spared := map[string]*pgx.Conn{
		"a backup's own role": leaveAfter(s, newLogin(s, "backup", "pg_read_all_data, gpuledger_reader"), keepSnapshot),
		"an idle reader":      leaveAfter(s, s.Connect(local.Reader), "SELECT FROM jobs"),
		"another program":     leaveAfter(s, newLogin(s, "other", "SELECT ON notes"), "BEGIN; SELECT FROM notes"),
	}

	unread := leaveAfter(s, s.Connect(local.Reader), liftOwnLimits)
	unread.PgConn().Exec(t.Context(), "SELECT generate_series(1, 1e6), repeat('x', 1000)")
	ended := []*pgx.Conn{
		unread,
		leaveAfter(s, s.Connect(local.Reader), liftOwnLimits, keepSnapshot),
		leaveAfter(s, s.Connect(local.Reader), "SELECT pg_advisory_lock(1)"),
		leaveAfter(s, newLogin(s, "member", "gpuledger_reader"), keepSnapshot),
		leaveAfter(s, newLogin(s, "guest", "SELECT ON our_jobs"), "BEGIN; SELECT FROM our_jobs"),
	}

	stop := s.Ingest(ingest.Config{ReaderTimeout: shortReaderTimeout})
	for _, db := range ended {
		awaitEnd(s, db)
	}
	// One more shows that the ingester has looked at all the others again.
	last := leaveAfter(s, s.Connect(local.Reader), "BEGIN")
	awaitEnd(s, last)
	stop()

	for name, db := range spared {
		if err := db.Ping(t.Context()); err != nil {
			t.Errorf("%s was ended: %v", name, err)
		}
	}
	s.Expect(partitions, "ledger.launches|-1|7|9", "ledger.samples|-1|7|9")
	for _, finish := range backups {
		s.Must(finish())
	}
}

func TestAnIngesterEndsOnlyTheTransactionThatItSaw(t *testing.T) {
	s := stacktest.Idle(t)
	ingester := s.Connect(local.Ingester)
	transactionOf := func(db *pgx.Conn) (transaction string) {
		const query = "SELECT min(virtualtransaction) FROM pg_locks WHERE pid = $1"
		s.Must(ingester.QueryRow(t.Context(), query, db.PgConn().PID()).Scan(&transaction))
		return transaction
	}
	ends := func(db *pgx.Conn, transaction string) (ended bool) {
		const query = "SELECT ledger.end_reader($1, $2)"
		s.Must(ingester.QueryRow(t.Context(), query, db.PgConn().PID(), transaction).Scan(&ended))
		return ended
	}

	owner := leaveAfter(s, s.Connect(local.Owner), keepSnapshot)
	if ends(owner, transactionOf(owner)) {
		t.Error("the owner was ended")
	}

	reader := leaveAfter(s, s.Connect(local.Reader), keepSnapshot)
	earlier := transactionOf(reader)
	leaveAfter(s, reader, "COMMIT", keepSnapshot)
	if ends(reader, earlier) {
		t.Error("a reader was ended for a transaction that was over")
	}
	if !ends(reader, transactionOf(reader)) {
		t.Error("a reader was not ended")
	}
}

// logLines passes on each line of a log that it has room for.
type logLines chan string

func (lines logLines) Write(line []byte) (int, error) {
	select {
	case lines <- string(line):
	default:
	}
	return len(line), nil
}

func TestAnIngesterSaysWhatTheRolesOfTheFirstReleaseLack(t *testing.T) {
	s := stacktest.Idle(t)
	s.Exec("REVOKE pg_signal_backend FROM gpuledger_owner")
	reader := leaveAfter(s, s.Connect(local.Reader), keepSnapshot)

	log := make(logLines, 100)
	config := ingest.Config{
		DatabaseURL:   s.URL(local.Ingester),
		ReaderTimeout: shortReaderTimeout,
		Logger:        slog.New(slog.NewTextHandler(log, nil)),
	}
	s.Background(func(ctx context.Context) error { return ingest.Run(ctx, s.NATS, config) })
	for line := range log {
		if strings.Contains(line, "gpuledger migrate --print-roles") {
			break
		}
	}

	s.Exec(migrations.Roles)
	awaitEnd(s, reader)
}
