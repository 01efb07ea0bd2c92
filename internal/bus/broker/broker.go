// Package broker runs NATS inside this process, and starts it again after a failed write. Left alone, NATS would
// go on answering and store nothing more, even when the disk has room again.
package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
)

const (
	checkEvery = time.Second
	// The disk must take this much before the broker starts again.
	roomBytes = 1 << 20
)

// A Broker is a NATS server that is kept able to store.
type Broker struct {
	start    func() (*server.Server, error)
	stop     context.CancelFunc
	watching sync.WaitGroup

	mu     sync.Mutex
	server *server.Server
}

// Start calls start now, and again after each failure of the store.
func Start(start func() (*server.Server, error)) (*Broker, error) {
	first, err := start()
	if err != nil {
		return nil, err
	}

	ctx, stop := context.WithCancel(context.Background())
	b := &Broker{start: start, stop: stop, server: first}
	if store := first.StoreDir(); store != "" {
		b.watching.Go(func() { b.watch(ctx, store) })
	}
	return b, nil
}

func (b *Broker) current() *server.Server {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.server
}

// Reload reads the configuration file again.
func (b *Broker) Reload() error { return b.current().Reload() }

// Stop shuts the broker down cleanly.
func (b *Broker) Stop() {
	b.stop()
	b.watching.Wait()
	shutDown(b.current())
}

func shutDown(s *server.Server) {
	s.Shutdown()
	s.WaitForShutdown()
}

func (b *Broker) watch(ctx context.Context, store string) {
	restarting := outage.Log{Logger: slog.Default(), Activity: "start the broker again"}
	for outage.Sleep(ctx, checkEvery) {
		failure := storeFailure(b.current())
		if failure == "" {
			continue
		}

		// A broker that is down shows in every client's health, and one that drops messages would not.
		slog.Error("the broker cannot write to its store, and stops until it can", "store", store, "error", failure)
		shutDown(b.current())
		_ = restarting.Retry(ctx, func() error { return b.restart(store) }) // fails only when ctx ends
	}
}

// storeFailure is empty unless the server has given up on its store. NATS tells of a failed write only in words.
func storeFailure(s *server.Server) string {
	if !s.JetStreamEnabled() {
		return "JetStream has shut down"
	}
	for _, problem := range s.Healthz(&server.HealthzOptions{Details: true}).Errors {
		if strings.Contains(problem.Error, "write error") {
			return problem.Error
		}
	}
	return ""
}

func (b *Broker) restart(store string) error {
	if err := checkRoom(store); err != nil {
		return fmt.Errorf("write to the broker's store: %w", err)
	}
	next, err := b.start()
	if err != nil {
		return err
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.server = next
	return nil
}

// checkRoom writes beside the store, since NATS takes each entry in it for an account.
func checkRoom(store string) error {
	file, err := os.Create(store + ".trial")
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, roomBytes))
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
}
