package local

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
	"github.com/gpuledger/gpuledger/migrations"
)

// Postgres is a private server on loopback, where every role has a password.
type Postgres struct {
	Dir       string
	Port      int
	Passwords map[string]string // by role; see NewPasswords
	Settings  []string          // further NAME=value settings
	Programs  string            // the directory of initdb and postgres; by default, the system's

	process *os.Process
	exited  chan struct{}
}

// The roles of a private server.
const (
	Superuser = "postgres"
	Owner     = "gpuledger_owner"
	Ingester  = "gpuledger_ingest"
	Reader    = "gpuledger_reader"
)

var serverSettings = []string{
	"listen_addresses=127.0.0.1",
	"unix_socket_directories=",
	"timezone=UTC",
	"jit=off",
	"shared_buffers=256MB",
	"max_wal_size=2GB",
	"random_page_cost=1.1",
	"log_checkpoints=off",
	"log_min_error_statement=panic", // a failed statement may hold a password
}

// URL is how a role reaches a database.
func (p *Postgres) URL(role, database string) string {
	address := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(role, p.Passwords[role]),
		Host:     fmt.Sprint("127.0.0.1:", p.Port),
		Path:     database,
		RawQuery: "sslmode=disable",
	}
	return address.String()
}

// Start creates the cluster if it is new, and returns when the server takes connections.
func (p *Postgres) Start(ctx context.Context) error {
	version, err := p.prepare(ctx)
	if err != nil {
		return err
	}
	if err := p.launch(version); err != nil {
		return err
	}
	return p.awaitConnections(ctx)
}

// prepare does all that needs no port: it outwaits a killed stack's server, and makes the cluster if there is none.
func (p *Postgres) prepare(ctx context.Context) (version string, err error) {
	if err := p.awaitLastServer(ctx); err != nil {
		return "", err
	}
	text, err := os.ReadFile(filepath.Join(p.Dir, "data", "PG_VERSION"))
	if errors.Is(err, os.ErrNotExist) {
		err = p.create()
	}
	if err != nil {
		return "", fmt.Errorf("create a Postgres cluster in %s: %w", p.Dir, err)
	}
	return strings.TrimSpace(string(text)), nil
}

// launch starts the server's process, and closes p.exited when that ends.
func (p *Postgres) launch(version string) error {
	args := []string{"-D", home + "/data", "-p", strconv.Itoa(p.Port)}
	for _, setting := range slices.Concat(serverSettings, p.Settings) {
		args = append(args, "-c", setting)
	}

	started := make(chan error, 1)
	p.exited = make(chan struct{})
	go func() {
		// The kernel sends Pdeathsig when the starting thread ends, so that thread is kept.
		runtime.LockOSThread()
		defer close(p.exited)
		server, err := p.spawn(version, "postgres", args...)
		if err != nil {
			started <- err
			return
		}
		p.process = server.Process
		started <- nil
		_ = server.Wait() // its log has the reason
	}()
	return <-started
}

// awaitLastServer returns when no process of an earlier start is left. Each holds the lock that spawn took.
func (p *Postgres) awaitLastServer(ctx context.Context) error {
	if err := os.MkdirAll(p.Dir, 0o700); err != nil {
		return err
	}
	dir, err := os.Open(p.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		if !outage.Sleep(ctx, 25*time.Millisecond) {
			return fmt.Errorf("an earlier Postgres still runs in %s: stop it", p.Dir)
		}
	}

	// After a crash or a reboot its pid may be another process's, and Postgres would refuse to start.
	removeErr := os.RemoveAll(filepath.Join(p.Dir, "data", "postmaster.pid"))
	return errors.Join(removeErr, syscall.Flock(int(dir.Fd()), syscall.LOCK_UN))
}

func (p *Postgres) awaitConnections(ctx context.Context) error {
	for {
		conn, err := pgx.Connect(ctx, p.URL(Superuser, "postgres"))
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-p.exited:
			return fmt.Errorf("start Postgres: %s", p.logTail())
		default:
		}

		if pgerror.HasCode(err, pgerror.InvalidPassword) { // waiting would not help
			p.Stop()
			return fmt.Errorf("start Postgres: %s was made with other passwords: "+
				"restore the stack.json that belongs to it", p.Dir)
		}
		if !outage.Sleep(ctx, 25*time.Millisecond) {
			p.Stop()
			return fmt.Errorf("start Postgres: %w", err)
		}
	}
}

// create builds the cluster aside, so that an interrupted first start leaves nothing half made.
func (p *Postgres) create() error {
	draft := filepath.Join(p.Dir, "draft")
	if err := os.RemoveAll(draft); err != nil {
		return err
	}

	secret := filepath.Join(p.Dir, "password")
	defer os.Remove(secret)
	if err := os.WriteFile(secret, []byte(p.Passwords[Superuser]), 0o600); err != nil {
		return err
	}
	// The directory keeps others out, and the file must be readable by whoever initdb runs as.
	if err := os.Chmod(secret, 0o644); err != nil {
		return err
	}

	args := []string{
		"-D", home + "/draft", "-U", Superuser, "--pwfile", home + "/password",
		"-A", "scram-sha-256", "-E", "UTF8", "--no-locale",
	}
	if slices.Contains(p.Settings, "fsync=off") {
		args = append(args, "--no-sync")
	}
	initdb, err := p.spawn("", "initdb", args...)
	if err != nil {
		return err
	}
	if initdb.Wait() != nil {
		return errors.New(p.logTail())
	}
	return os.Rename(draft, filepath.Join(p.Dir, "data"))
}

// Provide creates a database if it is new, with its roles, and migrates it.
func (p *Postgres) Provide(ctx context.Context, database string) error {
	err := p.Admin(ctx, "postgres", "CREATE DATABASE "+database)
	if err != nil && !pgerror.HasCode(err, pgerror.DuplicateDatabase) {
		return err
	}

	// In the server's own databases a reader could write.
	setup := migrations.Roles + "REVOKE ALL ON DATABASE postgres, template1 FROM PUBLIC;"
	for _, role := range []string{Owner, Ingester, Reader} {
		setup += fmt.Sprintf("ALTER ROLE %s PASSWORD '%s';", role, p.Passwords[role])
	}
	if err := p.Admin(ctx, database, setup); err != nil {
		return err
	}
	return migrations.Apply(ctx, p.URL(Owner, database))
}

// Admin runs SQL as the superuser.
func (p *Postgres) Admin(ctx context.Context, database, sql string) error {
	conn, err := pgx.Connect(ctx, p.URL(Superuser, database))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

// Stop shuts the server down cleanly.
func (p *Postgres) Stop() { p.Signal(syscall.SIGINT) }

// Signal ends the server with a signal, and waits for that.
func (p *Postgres) Signal(signal os.Signal) {
	_ = p.process.Signal(signal) // it may be gone already
	<-p.exited
}
