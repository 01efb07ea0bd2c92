// Package stacktest gives a test a real broker, a real database and a running ingester.
// A package that uses it must call Main from its TestMain.
package stacktest

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/migrations"
)

// One server and one binary serve all tests of a package.
var (
	scratch   string
	postgres  *local.Postgres
	databases atomic.Int64
)

// Main runs a package's tests, and then stops and removes what they shared.
func Main(m *testing.M) {
	var err error
	scratch, err = os.MkdirTemp("", "gpuledger-test-")
	if err != nil {
		panic(err)
	}
	code := m.Run()
	if postgres != nil {
		postgres.Stop()
	}
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

var startPostgres = sync.OnceValue(func() (err error) {
	postgres, err = newPostgres(filepath.Join(scratch, "postgres"), local.NewPasswords())
	if err != nil {
		return err
	}
	return postgres.Provide(context.Background(), "migrated")
})

func newPostgres(dir string, passwords map[string]string) (*local.Postgres, error) {
	port, err := local.FreePort(0)
	if err != nil {
		return nil, err
	}
	server := &local.Postgres{
		Dir: dir, Port: port, Passwords: passwords, Settings: []string{"fsync=off", "max_connections=300"},
	}
	if err := server.Start(context.Background()); err != nil {
		return nil, err
	}
	return server, nil
}

// A Stack is one test's own broker and database.
type Stack struct {
	testing.TB
	NATS    *nats.Conn
	NATSURL string
	Reader  *pgx.Conn // with a user's rights
	Admin   *pgx.Conn // with the superuser's
	Server  *local.Postgres

	database string
}

// New returns a stack with one ingester running.
func New(t testing.TB) *Stack {
	s := Idle(t)
	s.Ingest(ingest.Config{})
	return s
}

// Idle returns a stack with no ingester, and so no streams yet.
func Idle(t testing.TB) *Stack {
	t.Helper()
	s := &Stack{TB: t, database: fmt.Sprint("test", databases.Add(1))}
	if scratch == "" {
		t.Fatal("call stacktest.Main from TestMain")
	}
	s.Must(startPostgres())
	s.Must(postgres.Admin(t.Context(), "postgres", "CREATE DATABASE "+s.database+" TEMPLATE migrated"))
	s.Must(postgres.Admin(t.Context(), s.database, migrations.Roles))
	s.Server = postgres
	return s.open()
}

// Attach returns the stack that `gpuledger up` runs in a data directory.
func Attach(t testing.TB, dir string) *Stack {
	t.Helper()
	s := &Stack{TB: t, database: "gpuledger"}
	address, err := local.Find(dir)
	s.Must(err)
	s.Server = &local.Postgres{Port: address.PostgresPort, Passwords: address.Passwords}
	s.NATSURL = address.NATSURL()
	return s.connect()
}

// SharedPath names a file that lasts until all tests of the package have run.
func SharedPath(name string) string { return filepath.Join(scratch, name) }

// open starts the broker, and connects.
func (s *Stack) open() *Stack {
	const anyPort, password = -1, "test"
	broker, err := local.StartBroker(s.TempDir(), anyPort, password)
	s.Must(err)
	s.Cleanup(func() {
		broker.Shutdown()
		broker.WaitForShutdown()
	})
	s.NATSURL = local.BrokerURL(broker.Addr().(*net.TCPAddr).Port, password)
	return s.connect()
}

func (s *Stack) connect() *Stack {
	s.Reader = s.Connect(local.Reader)
	s.Admin = s.Connect(local.Superuser)

	var err error
	s.NATS, err = bus.Connect(bus.Access{URL: s.NATSURL})
	s.Must(err)
	s.Cleanup(s.NATS.Close)
	return s
}

// Unmigrate leaves the database with its roles and nothing else.
func (s *Stack) Unmigrate() {
	s.Exec(`DROP SCHEMA IF EXISTS ledger, cache, rules, own, public CASCADE;
		CREATE SCHEMA public;
		GRANT USAGE ON SCHEMA public TO PUBLIC;` + migrations.Roles)
}

// Must ends the test at an error.
func (s *Stack) Must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// URL is how a role of package local reaches the test's database.
func (s *Stack) URL(role string) string { return s.Server.URL(role, s.database) }

// Connect opens a connection that lasts as long as the test.
func (s *Stack) Connect(role string) *pgx.Conn {
	conn, err := pgx.Connect(s.Context(), s.URL(role))
	s.Must(err)
	s.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Logger writes to the test's output.
func (s *Stack) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(s.Output(), nil)) }

// Background runs a part until the test ends or stop is called.
func (s *Stack) Background(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil && ctx.Err() == nil {
			s.Error(err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	s.Cleanup(stop)
	return stop
}

// Ingest starts one more ingester.
func (s *Stack) Ingest(config ingest.Config) (stop func()) {
	s.Helper()
	config.DatabaseURL = s.URL(local.Ingester)
	config.Logger = s.Logger()
	stop = s.Background(func(ctx context.Context) error { return ingest.Run(ctx, s.NATS, config) })
	ctx, cancel := context.WithTimeout(s.Context(), hangLimit)
	defer cancel()
	s.Must(bus.AwaitStreams(ctx, s.NATS))
	return stop
}
