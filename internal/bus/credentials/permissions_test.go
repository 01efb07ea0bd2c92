package credentials

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/schema"
)

// A site is a broker on loopback that lets in the keys of one directory, and has its streams.
type site struct {
	*testing.T
	dir      string
	broker   *server.Server
	ingester *nats.Conn
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func newSite(t *testing.T) *site {
	s := &site{T: t, dir: t.TempDir()}
	hosts := []string{"gpu1", "gpu2", "gpu1.rack2"}
	_, _, err := Issue(s.dir, Request{Cluster: "lab", Hosts: hosts, Simulator: true, Watcher: true})
	s.must(err)
	config := filepath.Join(s.dir, "nats.conf")
	const text = "listen: 127.0.0.1:-1\njetstream {store_dir: %q}\ninclude %s\n"
	s.must(os.WriteFile(config, fmt.Appendf(nil, text, t.TempDir(), AuthorizationFile), 0o600))
	options, err := server.ProcessConfigFile(config)
	s.must(err)
	options.NoSigs = true
	s.broker, err = server.NewServer(options)
	s.must(err)
	s.broker.Start()
	t.Cleanup(func() { s.broker.Shutdown(); s.broker.WaitForShutdown() })
	if !s.broker.ReadyForConnections(time.Minute) {
		t.Fatal("the broker did not start")
	}
	s.ingester = s.connect("ingester")
	for _, lane := range bus.Lanes {
		queue := bus.Queue{Replicas: 1, MaxBytes: 1 << 20, RedeliverAfter: time.Minute}
		_, err := queue.Open(t.Context(), s.ingester, lane)
		s.must(err)
	}
	return s
}

func (s *site) dial(name string) (*nats.Conn, error) {
	var options []nats.Option
	if host, isNode := strings.CutPrefix(name, "nodes/lab/"); isNode {
		options = append(options, nats.CustomInboxPrefix(bus.Inbox("lab", host)))
	}
	return bus.Connect(bus.Access{URL: s.broker.ClientURL(), SeedFile: filepath.Join(s.dir, name+extension)},
		options...)
}

func (s *site) connect(name string) *nats.Conn {
	s.Helper()
	conn, err := s.dial(name)
	s.must(err)
	s.Cleanup(conn.Close)
	return conn
}

// refuses reports whether the broker answers an act on a new connection with a violation.
func (s *site) refuses(name string, act func(*nats.Conn) error) bool {
	s.Helper()
	conn := s.connect(name)
	s.must(act(conn))
	s.must(conn.Flush())
	return errors.Is(conn.LastError(), nats.ErrPermissionViolation)
}

func (s *site) stored(lane schema.Lane) uint64 {
	s.Helper()
	state, err := bus.Backlog(s.Context(), s.ingester, lane)
	s.must(err)
	return state.Msgs
}

func subject(lane schema.Lane, cluster, host, kind string) string {
	return schema.Subject{Lane: lane, Cluster: cluster, Host: host, Kind: kind}.String()
}

const node, watcher = "nodes/lab/gpu1", "watchers/lab"

func TestEachKeyPublishesOnlyAsItself(t *testing.T) {
	s := newSite(t)
	for subject, owner := range map[string]string{
		subject(schema.Facts, "lab", "gpu1", "process"):        node,
		subject(schema.Detail, "lab", "gpu1", "launches"):      node,
		subject(schema.Facts, "lab", "gpu2", "process"):        "nodes/lab/gpu2",
		subject(schema.Facts, "lab", "gpu1.rack2", "process"):  "nodes/lab/gpu1.rack2",
		subject(schema.Facts, "simulated", "gpu1", "process"):  "simulator",
		subject(schema.Import, "lab", "gpu1", "process"):       "importer",
		subject(schema.Import, "lab", "sacct", "accounting"):   "importer",
		subject(schema.Facts, "lab", "@slurm", "accounting"):   watcher,
		subject(schema.Facts, "lab", "@kubernetes", "offer"):   watcher,
		subject(schema.Facts, "lab", "@slurm", "process"):      "",
		subject(schema.Facts, "other", "@slurm", "accounting"): "",
		subject(schema.Facts, "other", "gpu1", "process"):      "",
		subject(schema.Facts, "lab", "gpu1", "accounting"):     "",
		subject(schema.Facts, "lab", "gpu1", "manifest"):       "",
	} {
		for _, name := range []string{
			node, "nodes/lab/gpu2", "nodes/lab/gpu1.rack2", watcher, "simulator", "importer", "ingester", "status",
		} {
			if name == owner {
				s.must(bus.Publish(t.Context(), s.connect(name), subject, []byte("x")))
			} else if !s.refuses(name, func(conn *nats.Conn) error { return conn.Publish(subject, []byte("x")) }) {
				t.Errorf("%s may publish %s", name, subject)
			}
		}
	}
	got := []uint64{s.stored(schema.Facts), s.stored(schema.Detail), s.stored(schema.Import)}
	if fmt.Sprint(got) != "[6 1 2]" {
		t.Errorf("the streams hold %v messages", got)
	}
}

func TestOnlyTheIngesterReadsOrAltersStreams(t *testing.T) {
	s, stream := newSite(t), bus.StreamName(schema.Facts)
	for _, name := range []string{node, watcher, "importer", "simulator", "status"} {
		for _, request := range []string{
			"STREAM.DELETE.%s", "STREAM.PURGE.%s", "STREAM.UPDATE.%s", "STREAM.CREATE.%s2", "STREAM.MSG.GET.%s",
			"STREAM.MSG.DELETE.%s", "DIRECT.GET.%s", "CONSUMER.CREATE.%s.mine", "CONSUMER.DELETE.%s.ingest",
			"CONSUMER.MSG.NEXT.%s.ingest",
		} {
			if !s.refuses(name, func(conn *nats.Conn) error {
				return conn.Publish("$JS.API."+fmt.Sprintf(request, stream), nil)
			}) {
				t.Errorf("%s may ask for %s", name, request)
			}
		}
		for _, pattern := range []string{
			">", "gpuledger.>", subject(schema.Facts, "lab", "gpu2", "process"),
			"_INBOX.>", "*.*.*.>", bus.Inbox("lab", "gpu2") + ".>",
		} {
			if !s.refuses(name, func(conn *nats.Conn) error { _, err := conn.SubscribeSync(pattern); return err }) {
				t.Errorf("%s may subscribe to %s", name, pattern)
			}
		}
	}
	_, err := bus.Backlog(t.Context(), s.connect("status"), schema.Facts)
	s.must(err)
}

// The broker sends its answer wherever a message asks, without a look at the sender's permissions.
func TestAnswersCannotBeSteeredIntoAnotherHostsSubjects(t *testing.T) {
	s := newSite(t)
	conn, own := s.connect(node), subject(schema.Detail, "lab", "gpu1", "launches")
	s.must(conn.PublishRequest(own, subject(schema.Facts, "lab", "gpu2", "process"), []byte("x")))
	s.must(conn.PublishRequest(bus.ClockSubject, subject(schema.Facts, "lab", "gpu2", "process"), nil))
	_, err := conn.Request(bus.ClockSubject, nil, time.Minute)
	s.must(err)
	if !s.refuses(node, func(conn *nats.Conn) error {
		return conn.PublishRequest(own, "$JS.API.STREAM.PURGE."+bus.StreamName(schema.Detail), []byte("x"))
	}) {
		t.Error("an answer may go to the streams' API")
	}
	// These follow the same ways, so what went before them has arrived when they are answered.
	s.must(bus.Publish(t.Context(), conn, own, []byte("x")))
	s.must(bus.Publish(t.Context(), conn, subject(schema.Facts, "lab", "gpu1", "process"), []byte("x")))
	if facts, detail := s.stored(schema.Facts), s.stored(schema.Detail); facts != 1 || detail != 2 {
		t.Errorf("the streams hold %d facts and %d details", facts, detail)
	}
}

func TestAKeyOfAnotherHostIsExplained(t *testing.T) {
	s := newSite(t)
	conn := s.connect(node)
	other := subject(schema.Facts, "lab", "gpu2", "process")
	// After the flush the connection knows of the refusal, however soon the request below gives up.
	s.must(conn.Publish(other, []byte("x")))
	s.must(conn.Flush())

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	err := bus.Publish(ctx, conn, other, []byte("x"))
	if err == nil || !strings.Contains(err.Error(), "issued for another role, --cluster or --host") {
		t.Errorf("publishing as another host: %v", err)
	}
}

func TestAWithdrawnKeyIsShutOutAtReload(t *testing.T) {
	s := newSite(t)
	withdrawn, kept := s.connect(node), s.connect("nodes/lab/gpu2")
	s.must(os.Rename(filepath.Join(s.dir, node+extension), filepath.Join(s.dir, "stolen"+extension)))
	_, _, err := Issue(s.dir, Request{Cluster: "lab", Hosts: []string{"gpu3"}})
	s.must(err)
	s.must(s.broker.Reload())

	if _, err := s.dial("stolen"); err == nil || !strings.Contains(err.Error(), "reloaded its list of users") {
		t.Errorf("connecting with a withdrawn key: %v", err)
	}
	if _, err := bus.Connect(bus.Access{URL: s.broker.ClientURL()}); err == nil ||
		!strings.Contains(err.Error(), "--nats-credential") {
		t.Errorf("connecting with no key: %v", err)
	}
	// The broker may read from the connection until it has closed the socket, a moment after the reload.
	for began := time.Now(); withdrawn.IsConnected(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("the withdrawn key keeps its connection")
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	// The count below tells whether this one was stored.
	_ = bus.Publish(ctx, withdrawn, subject(schema.Facts, "lab", "gpu1", "process"), []byte("x"))
	s.must(bus.Publish(t.Context(), kept, subject(schema.Facts, "lab", "gpu2", "process"), []byte("x")))
	s.must(bus.Publish(t.Context(), s.connect("nodes/lab/gpu3"), subject(schema.Facts, "lab", "gpu3", "process"),
		[]byte("x")))
	if got := s.stored(schema.Facts); got != 2 {
		t.Errorf("the stream holds %d messages", got)
	}
}

func TestOnlyTheIngesterAsksForLostFacts(t *testing.T) {
	s := newSite(t)
	for name, host := range map[string]string{node: "gpu1", watcher: bus.WatcherHost("slurm")} {
		conn := s.connect(name)
		requests, err := conn.SubscribeSync(bus.ResendSubject("lab", host))
		s.must(errors.Join(err, conn.Flush()))
		s.must(bus.Resend{}.Ask(s.ingester, "lab", host))
		if _, err := requests.NextMsg(time.Minute); err != nil {
			t.Errorf("%s hears no request: %v", name, err)
		}
		if !s.refuses(name, func(conn *nats.Conn) error { return bus.Resend{}.Ask(conn, "lab", "gpu2") }) {
			t.Errorf("%s may ask", name)
		}
	}

	s.must(bus.TryStoring(t.Context(), s.ingester))
	if stored := s.stored(schema.Facts); stored != 1 {
		t.Errorf("the ingester's trial left %d messages", stored)
	}
}
