package collector_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// Where the driver shows its nodes and its clients, under a host's root.
const (
	nodes   = "sys/class/kfd/kfd/topology/nodes/"
	clients = "sys/class/kfd/kfd/proc/"
)

// Roles belong to the whole server, so two stacks must not set them up at once.
var starting sync.Mutex

// newStack lets the test run beside the others, as most of its time goes in waiting for scans.
func newStack(t *testing.T) *stacktest.Stack {
	t.Parallel()
	starting.Lock()
	defer starting.Unlock()
	return stacktest.New(t)
}

// A watcher is a collector that keeps running on a host.
type watcher struct {
	stop     func()
	stack    *stacktest.Stack
	registry *prometheus.Registry
}

func watch(s *stacktest.Stack, h *simulate.Host, settings ...func(*collector.Config)) *watcher {
	w, config := &watcher{stack: s, registry: prometheus.NewRegistry()}, s.CollectorConfig(h)
	config.Metrics = w.registry
	for _, set := range settings {
		set(&config)
	}
	w.stop = s.Watch(h, config)
	s.Cleanup(func() { s.Must(h.Err) })
	return w
}

func (w *watcher) scans() float64 {
	families, err := w.registry.Gather()
	w.stack.Must(err)
	for _, family := range families {
		if family.GetName() == "gpuledger_collector_scans_total" {
			return family.GetMetric()[0].GetCounter().GetValue()
		}
	}
	return 0
}

// await returns when n more scans have been made in full.
func (w *watcher) await(n float64) {
	w.stack.Helper()
	goal, limit := w.scans()+n+1, time.Now().Add(time.Minute)
	for ; w.scans() < goal; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(limit) {
			w.stack.Fatal("the collector has stopped scanning")
		}
	}
}

func content(s *stacktest.Stack, h *simulate.Host, name string) string {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(h.Root, name))
	s.Must(err)
	return string(text)
}

// edit replaces a part of one of a host's files.
func edit(s *stacktest.Stack, h *simulate.Host, name, old, with string) {
	s.Helper()
	text := content(s, h, name)
	if !strings.Contains(text, old) {
		s.Fatalf("%s lacks %q", name, old)
	}
	h.Write(name, "%s", strings.Replace(text, old, with, 1))
}

// pipe puts a named pipe in a file's place. Whoever opens it waits for the other end.
func pipe(s *stacktest.Stack, h *simulate.Host, name string) (path string) {
	s.Must(syscall.Mkfifo(filepath.Join(h.Root, "pipe"), 0o600))
	h.Move("pipe", name)
	return filepath.Join(h.Root, name)
}

// hang makes reads of a file block until release, which lets them end and puts the file back.
func hang(s *stacktest.Stack, h *simulate.Host, name string) (release func()) {
	text := content(s, h, name)
	path := pipe(s, h, name)
	writer, err := os.OpenFile(path, os.O_RDWR, 0)
	s.Must(err)
	s.Cleanup(func() { _ = writer.Close() })
	return func() {
		h.Write(name, "%s", text)
		_, err := writer.WriteString(text)
		s.Must(err)
		s.Must(writer.Close())
	}
}

func procFile(pid int32, name string) string { return fmt.Sprint("proc/", pid, "/", name) }

const failing = "SELECT failing_sources FROM hosts"
