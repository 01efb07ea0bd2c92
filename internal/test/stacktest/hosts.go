package stacktest

import (
	"context"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/scheduler"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// Host writes a simulated machine.
func (s *Stack) Host(name string, model simulate.Model) *simulate.Host {
	return simulate.NewHost(s.TempDir(), name, model, time.Now())
}

// Unpack returns a fresh copy of a real machine's capture, such as mi210.
func Unpack(t testing.TB, machine string) (root string) {
	t.Helper()
	root = t.TempDir()
	archive := testenv.Shared(t, "data/machines/"+machine+".tar.gz")
	if output, err := exec.Command("tar", "-xzf", archive, "-C", root).CombinedOutput(); err != nil {
		t.Fatalf("unpack %s: %v: %s", machine, err, output)
	}
	return root
}

// Capture returns a host of that name with a real machine's topology.
func (s *Stack) Capture(machine string) *simulate.Host {
	return simulate.OnCapture(Unpack(s, machine), machine, time.Now())
}

// CollectorConfig is the settings for a collector of the host.
func (s *Stack) CollectorConfig(h *simulate.Host) collector.Config {
	return collector.Config{
		Cluster:  simulate.Cluster,
		Host:     h.Name,
		Root:     h.Root,
		SpoolDir: filepath.Join(h.Root, "spool"),
		Logger:   s.Logger(),
	}
}

// Publish returns when the broker has the messages.
func (s *Stack) Publish(messages ...simulate.Message) {
	s.Helper()
	for _, m := range messages {
		s.Must(bus.Publish(s.Context(), s.NATS, m.Subject, m.Payload))
	}
}

// Collect publishes each host's outbox, scans it once, and waits until the result can be queried.
func (s *Stack) Collect(hosts ...*simulate.Host) {
	s.Helper()
	for _, h := range hosts {
		s.Must(h.Publish(s.Context(), s.NATS))
		h.Tick()
		config := s.CollectorConfig(h)
		config.Once = true
		s.Must(collector.Run(s.Context(), s.NATS, config))
	}
	s.Wait()
}

// List has a watcher poll a scheduler once, and waits until the result can be queried.
func (s *Stack) List(kind string, listing simulate.Scheduler) {
	s.Helper()
	s.Must(scheduler.Run(s.Context(), s.NATS, scheduler.Config{
		Cluster:    simulate.Cluster,
		Scheduler:  kind,
		SpoolDir:   s.TempDir(),
		SpoolBytes: 64 << 20,
		Interval:   time.Second,
		Once:       true,
	}, listing))
	s.Wait()
}

// Watch runs a collector that scans every few milliseconds, with the host's clock moving on.
func (s *Stack) Watch(h *simulate.Host, config collector.Config) (stop func()) {
	config.Interval = 10 * time.Millisecond
	return s.Background(func(ctx context.Context) error {
		var clock sync.WaitGroup
		defer clock.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		clock.Go(func() { h.KeepTime(ctx, config.Interval) })
		return collector.Run(ctx, s.NATS, config)
	})
}
