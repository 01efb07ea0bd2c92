package bus_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/schema"
)

const block = 4096 // what a small message takes

type rig struct {
	*testing.T
	*bus.Spool
	dir  string
	conn *nats.Conn
}

func newRig(t *testing.T, blocks int64) *rig {
	r := &rig{T: t, dir: t.TempDir()}
	broker, err := local.StartBroker(t.TempDir(), -1, "test")
	r.must(err)
	t.Cleanup(func() { broker.Shutdown(); broker.WaitForShutdown() })
	r.conn, err = bus.Connect(bus.Access{URL: local.BrokerURL(broker.Addr().(*net.TCPAddr).Port, "test")})
	r.must(err)
	t.Cleanup(r.conn.Close)
	r.reopen(blocks)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) reopen(blocks int64) {
	if r.Spool != nil {
		r.must(r.Close())
	}
	var err error
	r.Spool, err = bus.OpenSpool(r.dir, blocks*block)
	r.must(err)
}

func subject(lane schema.Lane) schema.Subject {
	return schema.Subject{Lane: lane, Cluster: "c", Host: "h", Kind: "k"}
}

func (r *rig) put(lane schema.Lane, messages ...string) (err error) {
	for _, message := range messages {
		err = errors.Join(err, r.Put(subject(lane), []byte(message)))
	}
	return err
}

func (r *rig) queue(lane schema.Lane, bytes int64) jetstream.Consumer {
	queue := bus.Queue{Replicas: 1, MaxBytes: bytes, RedeliverAfter: time.Minute}
	consumer, err := queue.Open(r.Context(), r.conn, lane)
	r.must(err)
	return consumer
}

// send sends until the spool is empty or the time is up.
func (r *rig) send(limit time.Duration) error {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	drained := make(chan error, 1)
	go func() { drained <- r.Drain(ctx, limit); cancel() }()
	r.Send(ctx, r.conn, slog.New(slog.DiscardHandler))
	return <-drained
}

// expect sends all, and checks what arrives (facts first) and what was dropped.
func (r *rig) expect(want string, droppedFacts, droppedDetail int64) {
	r.Helper()
	consumers := []jetstream.Consumer{r.queue(schema.Facts, 1<<20), r.queue(schema.Detail, 1<<20)}
	r.must(r.send(time.Minute))
	var got []string
	for _, consumer := range consumers {
		messages, err := consumer.FetchNoWait(100)
		r.must(err)
		for message := range messages.Messages() {
			got = append(got, string(message.Data()))
		}
	}
	_, dropped := r.State()
	if !slices.Equal(got, strings.Fields(want)) || dropped.Facts != droppedFacts || dropped.Detail != droppedDetail {
		r.Errorf("got %s and %+v, want %s and %d, %d dropped", got, dropped, want, droppedFacts, droppedDetail)
	}
	if left, _ := filepath.Glob(filepath.Join(r.dir, "*", "*")); len(left) > 0 {
		r.Errorf("%s stayed", left)
	}
}

func TestWhatTheBrokerHasNotTakenOutlastsARestart(t *testing.T) {
	r := newRig(t, 10)
	r.must(r.put(schema.Facts, "f1", "f2"))
	if err := r.send(100 * time.Millisecond); err == nil { // there is no stream yet
		t.Fatal("the spool was emptied")
	}
	if _, err := bus.OpenSpool(r.dir, block); err == nil ||
		!strings.Contains(err.Error(), "another collector is using it") {
		t.Errorf("a second opening gave %v", err)
	}
	r.reopen(10)
	r.must(errors.Join(r.put(schema.Detail, "d1"), r.put(schema.Facts, "f3")))
	r.expect("f1 f2 f3 d1", 0, 0)
}

func TestTheOldestDetailMakesWay(t *testing.T) {
	r := newRig(t, 4)
	r.must(errors.Join(r.put(schema.Facts, "f1"), r.put(schema.Detail, "d1", "d2", "d3", "d4"),
		r.put(schema.Facts, "f2")))
	if r.put(schema.Facts, strings.Repeat("x", 3*block)) == nil { // it must not cost the detail, as it fits in no case
		t.Error("the spool outgrew its size")
	}
	r.expect("f1 f2 d3 d4", 1, 2)
}

func TestFactsNeverMakeWayAndDropsAreCountedForGood(t *testing.T) {
	r := newRig(t, 2)
	r.must(errors.Join(r.put(schema.Detail, "d1"), r.put(schema.Facts, "f1", "f2")))
	if r.put(schema.Facts, "f3") == nil || r.put(schema.Detail, "d2") == nil || r.HasRoomForFacts() {
		t.Error("a full spool had room")
	}
	_, before := r.State()
	r.reopen(2)
	if _, after := r.State(); after != before || after.Tally == "" {
		t.Errorf("%+v became %+v", before, after)
	}
	r.expect("f1 f2", 1, 2)
}

func TestDetailMakesWayOnAFullDisk(t *testing.T) {
	r := newRig(t, 10)
	r.must(r.put(schema.Detail, "d1", "d2"))
	r.must(os.Symlink("/dev/full", filepath.Join(r.dir, "draft"))) // the next write gets ENOSPC
	r.must(r.put(schema.Facts, "f1"))
	r.expect("f1 d2", 0, 1)
}

func TestDamagedFilesAreCountedAndHoldNothingUp(t *testing.T) {
	r := newRig(t, 10)
	r.must(r.put(schema.Facts, "cut", "emptied", "f3", "misaddressed", "removed", "f6"))
	file := func(number int) string { return filepath.Join(r.dir, "facts", fmt.Sprintf("%016d", number)) }
	content, err := os.ReadFile(file(4))
	r.must(errors.Join(err, os.Truncate(file(1), 30), os.Truncate(file(2), 0),
		os.WriteFile(file(4), []byte(strings.Replace(string(content), ".h.", ".i.", 1)), 0o600),
		os.WriteFile(filepath.Join(r.dir, "draft"), []byte("half of a mess"), 0o600),
		os.Truncate(filepath.Join(r.dir, "dropped"), 9)))
	r.reopen(10)
	r.must(os.Remove(file(5)))
	r.expect("f3 f6", 4, 0)
}

func TestAFullStreamRefusesAndLosesNothing(t *testing.T) {
	r := newRig(t, 10)
	r.queue(schema.Facts, 150) // two messages
	for _, message := range []string{"f1", "f2"} {
		r.must(bus.Publish(r.Context(), r.conn, subject(schema.Facts).String(), []byte(message)))
	}
	r.must(r.put(schema.Facts, "f3"))
	if err := r.send(100 * time.Millisecond); err == nil {
		t.Fatal("the full stream took a message")
	}
	r.queue(schema.Facts, 1) // an ingester starts with a smaller size
	r.expect("f1 f2 f3", 0, 0)
}

func TestAnAcknowledgedMessageThatStaysIsNoBacklog(t *testing.T) {
	r := newRig(t, 1)
	js, err := jetstream.New(r.conn)
	r.must(err)
	// A stream that is no work queue keeps it, as a killed broker may.
	stream, err := js.CreateStream(r.Context(),
		jetstream.StreamConfig{Name: bus.StreamName(schema.Facts), Subjects: []string{"s"}})
	r.must(errors.Join(err, bus.Publish(r.Context(), r.conn, "s", nil), bus.Publish(r.Context(), r.conn, "s", nil)))
	consumer, err := stream.CreateConsumer(r.Context(), jetstream.ConsumerConfig{Durable: "ingest"})
	r.must(err)
	first, err := consumer.Next()
	r.must(err)
	r.must(first.DoubleAck(r.Context()))
	var waiting bus.Waiting
	limit := time.Now().Add(time.Minute)
	for ; waiting.FirstSeq != 2 && time.Now().Before(limit); time.Sleep(50 * time.Millisecond) {
		waiting, err = bus.Backlog(r.Context(), r.conn, schema.Facts)
		r.must(err)
	}
	if waiting.Msgs != 1 || waiting.FirstSeq != 2 {
		t.Errorf("%d wait, from %d on", waiting.Msgs, waiting.FirstSeq)
	}
}
