package local

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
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
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return address, err
	}

	if !address.Ready || !isLocked(dir) {
		const advice = "start `gpuledger up`, or give --nats-url and --database-url"
		return Address{}, fmt.Errorf("%w in %s: %s", ErrNotRunning, dir, advice)
	}
	return address, nil
}

// isLocked reports whether a stack holds the directory's lock.
func isLocked(dir string) bool {
	lock, err := os.Open(filepath.Join(dir, "lock"))
	if err != nil {
		return false
	}
	defer lock.Close()
	return syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}
