// Package local runs the whole stack on one machine: an embedded NATS and a private
// Postgres, both on loopback and behind passwords that only the data directory holds.
package local

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/gpuledger/gpuledger/internal/outage"
	"github.com/gpuledger/gpuledger/internal/wholefile"
)

const (
	database = "gpuledger"
	// Passwords' keys beside those of Postgres's roles.
	broker = "nats"
	// Web is the key of the web page's access token.
	Web = "web"
)

// Address is how to reach a data directory's stack. It is kept there as stack.json.
type Address struct {
	NATSPort     int               `json:"nats_port"`
	PostgresPort int               `json:"postgres_port"`
	WebPort      int               `json:"web_port"`
	Passwords    map[string]string `json:"passwords"`
	Ready        bool              `json:"ready"`
}

// NATSURL is the broker's URL, with its password.
func (a Address) NATSURL() string { return BrokerURL(a.NATSPort, a.Passwords[broker]) }

// DatabaseURL is the database's URL for a role, with its password.
func (a Address) DatabaseURL(role string) string {
	return (&Postgres{Port: a.PostgresPort, Passwords: a.Passwords}).URL(role, database)
}

// NewPasswords returns a random password for each role and service.
func NewPasswords() map[string]string {
	passwords := map[string]string{}
	for _, name := range []string{Superuser, Owner, Ingester, Reader, broker, Web} {
		passwords[name] = rand.Text()
	}
	return passwords
}

// FreePort returns the preferred port if it is free on loopback, and otherwise another.
func FreePort(preferred int) (int, error) {
	err := freePorts(&preferred)
	return preferred, err
}

// freePorts holds each port until it has found all, so that they differ.
func freePorts(ports ...*int) error {
	for _, port := range ports {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", *port))
		if err != nil {
			listener, err = net.Listen("tcp", "127.0.0.1:0")
		}
		if err != nil {
			return fmt.Errorf("find a free port: %w", err)
		}
		defer listener.Close()
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return nil
}

// A Stack is a running broker and database.
type Stack struct {
	Address
	dir      string
	lock     *os.File
	postgres *Postgres
	broker   *server.Server
}

// Start brings up the stack of a data directory, on its last ports if they are free.
// Others find it only once Announce is called.
func Start(ctx context.Context, dir string) (*Stack, error) {
	s := &Stack{dir: dir}
	if err := s.start(ctx); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Stack) start(ctx context.Context) (err error) {
	if err := claim(s.dir); err != nil {
		return err
	}
	if s.lock, err = os.OpenFile(filepath.Join(s.dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	// Find takes the lock for an instant, so a few tries are needed to be sure.
	for try := 0; syscall.Flock(int(s.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil; try++ {
		if try == 10 || !outage.Sleep(ctx, 10*time.Millisecond) {
			return fmt.Errorf("a stack is already running in %s: stop it, or choose another --data", s.dir)
		}
	}
	if s.Address, err = readAddress(s.dir); errors.Is(err, os.ErrNotExist) {
		s.Passwords = NewPasswords()
	} else if err != nil {
		return err
	}
	s.Ready = false
	postgres := &Postgres{Dir: filepath.Join(s.dir, "postgres"), Passwords: s.Passwords}
	// What a killed stack left must not look ready, and its Postgres may need a moment to give up its port.
	if err := errors.Join(s.writeAddress(), postgres.awaitLastServer(ctx)); err != nil {
		return err
	}
	if err := errors.Join(freePorts(&s.NATSPort, &s.PostgresPort, &s.WebPort), s.writeAddress()); err != nil {
		return err
	}
	postgres.Port = s.PostgresPort
	if err := postgres.Start(ctx); err != nil {
		return err
	}
	s.postgres = postgres
	if err := postgres.Provide(ctx, database); err != nil {
		return err
	}
	store := filepath.Join(s.dir, "nats")
	if err := os.MkdirAll(store, 0o700); err != nil {
		return err
	}
	s.broker, err = StartBroker(store, s.NATSPort, s.Passwords[broker])
	return err
}

// claim makes the data directory. All that the stack puts there is closed to others, but
// whoever else can write to the directory could swap it for their own.
func claim(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make the data directory: %w", err)
	}
	info, err := os.Stat(dir)
	if err == nil && (int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.Mode().Perm()&0o002 != 0) {
		return fmt.Errorf("other users can write to %s: choose a --data directory of your own", dir)
	}
	return err
}

// Announce lets Find return the stack.
func (s *Stack) Announce() error {
	s.Ready = true
	return s.writeAddress()
}

// Wait returns nil when ctx ends, or an error if Postgres ends first.
func (s *Stack) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-s.postgres.exited:
		return fmt.Errorf("the database stopped: %s", s.postgres.lastWords())
	}
}

// Stop shuts the stack down cleanly. Its data stay.
func (s *Stack) Stop() {
	if s.Ready && s.postgres != nil {
		s.Ready = false
		_ = s.writeAddress() // the lock tells as much
	}
	if s.broker != nil {
		s.broker.Shutdown()
		s.broker.WaitForShutdown()
	}
	if s.postgres != nil {
		s.postgres.Stop()
	}
	_ = s.lock.Close()
}

func (s *Stack) writeAddress() error {
	text, err := json.MarshalIndent(s.Address, "", "  ")
	if err != nil {
		return err
	}
	return wholefile.Write(filepath.Join(s.dir, "stack.json"), text, 0o600) // the only copy of the passwords
}

func readAddress(dir string) (address Address, err error) {
	path := filepath.Join(dir, "stack.json")
	text, err := os.ReadFile(path)
	if err != nil {
		return address, err
	}
	if err := json.Unmarshal(text, &address); err != nil {
		return address, fmt.Errorf("read %s: %w", path, err)
	}
	return address, nil
}

// ErrNotRunning means that no stack is up in a data directory.
var ErrNotRunning = errors.New("no stack is running")

// Find returns the address of the stack that runs in a data directory.
func Find(dir string) (Address, error) {
	address, err := readAddress(dir)
	if errors.Is(err, os.ErrPermission) {
		return address, fmt.Errorf("the stack in %s is closed to all but the user who started it: %w", dir, err)
	} else if err != nil && !errors.Is(err, os.ErrNotExist) {
		return address, err
	}
	if lock, err := os.Open(filepath.Join(dir, "lock")); err == nil {
		defer lock.Close()
		if address.Ready && syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil {
			return address, nil
		}
	}
	return Address{}, fmt.Errorf("%w in %s: start `gpuledger up`, or give --nats-url and --database-url", ErrNotRunning, dir)
}
