// Package local runs the whole stack on one machine: an embedded NATS and a private
// Postgres, both on loopback and behind passwords that only the data directory holds.
package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	natsbroker "github.com/gpuledger/gpuledger/internal/bus/broker"
	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/daemon/wholefile"
)

// A Stack is a running broker and database.
type Stack struct {
	Address
	dir      string
	lock     *os.File
	postgres *Postgres
	broker   *natsbroker.Broker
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

func (s *Stack) start(ctx context.Context) error {
	if err := claim(s.dir); err != nil {
		return err
	}
	if err := s.takeLock(ctx); err != nil {
		return err
	}
	if err := s.loadAddress(); err != nil {
		return err
	}

	// Each port is chosen just before its use, so that no other program has time to take it.
	postgres := &Postgres{Dir: filepath.Join(s.dir, "postgres"), Passwords: s.Passwords}
	if _, err := postgres.prepare(ctx); err != nil {
		return err
	}
	if err := s.choosePorts(&s.PostgresPort); err != nil {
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

	if err := s.choosePorts(&s.NATSPort, &s.WebPort); err != nil {
		return err
	}
	return s.startBroker()
}

func (s *Stack) choosePorts(ports ...*int) error {
	if err := freePorts(ports...); err != nil {
		return err
	}
	return s.writeAddress()
}

func (s *Stack) takeLock(ctx context.Context) (err error) {
	s.lock, err = os.OpenFile(filepath.Join(s.dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}

	// Find takes the lock for an instant, so a few tries are needed to be sure.
	for try := 0; syscall.Flock(int(s.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil; try++ {
		if try == 10 || !outage.Sleep(ctx, 10*time.Millisecond) {
			return fmt.Errorf("a stack is already running in %s: stop it, or choose another --data", s.dir)
		}
	}
	return nil
}

// loadAddress takes over the last stack's ports and passwords, or makes new passwords.
func (s *Stack) loadAddress() (err error) {
	s.Address, err = readAddress(s.dir)
	if errors.Is(err, os.ErrNotExist) {
		s.Passwords = NewPasswords()
	} else if err != nil {
		return err
	}

	s.Ready = false // what a killed stack left must not look ready
	return s.writeAddress()
}

func (s *Stack) startBroker() (err error) {
	store := filepath.Join(s.dir, "nats")
	if err := os.MkdirAll(store, 0o700); err != nil {
		return err
	}
	s.broker, err = natsbroker.Start(func() (*server.Server, error) {
		return StartBroker(store, s.NATSPort, s.Passwords[broker])
	})
	return err
}

// claim makes the data directory. All that the stack puts there is closed to others, but
// whoever else can write to the directory could swap it for their own.
func claim(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make the data directory: %w", err)
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}

	isOwn := int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
	isOpenToAll := info.Mode().Perm()&0o002 != 0
	if !isOwn || isOpenToAll {
		return fmt.Errorf("other users can write to %s: choose a --data directory of your own", dir)
	}
	return nil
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
		return fmt.Errorf("the database stopped: %s", s.postgres.logTail())
	}
}

// Stop shuts the stack down cleanly. Its data stay.
func (s *Stack) Stop() {
	if s.Ready && s.postgres != nil {
		s.Ready = false
		_ = s.writeAddress() // the lock tells as much
	}
	if s.broker != nil {
		s.broker.Stop()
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
