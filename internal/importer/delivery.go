package importer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/schema"
)

// layout is part of every import's id. Raise it whenever the same file would be cut
// into other messages, so that no import is begun in one way and finished in another.
const layout = 1

// identify hashes values into an id.
func identify(parts ...any) uuid.UUID {
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	for _, part := range parts {
		_ = encoder.Encode(part) // Neither records nor a hash can fail.
	}
	return uuid.UUID(hash.Sum(nil)[:16])
}

type publishError struct{ error }

func (e publishError) Unwrap() error { return e.error }

// delivery numbers the messages of one run. The same file always gives the same
// numbers, and the ledger takes each once. After the first error it sends nothing.
type delivery struct {
	ctx  context.Context
	im   *importer
	id   uuid.UUID
	sent int64
	err  error

	inFlight chan error // the broker's answer to the last message, which is awaited while the next is made
}

// wait returns when no message is in flight.
func (d *delivery) wait() error {
	if d.inFlight != nil {
		if err := <-d.inFlight; err != nil {
			d.err = publishError{err}
		}
		d.inFlight = nil
	}
	return d.err
}

// origin is the host that records are sent as, and the clocks that go with them.
type origin struct {
	cluster, host string
	uptime        time.Duration
	wall          time.Time
}

func send[T schema.Record](d *delivery, from origin, records ...T) {
	if d.err != nil || len(records) == 0 {
		return
	}
	batch := schema.Batch{BootID: d.id, RunID: d.id, Seq: d.sent + 1, Uptime: from.uptime, Wall: from.wall}
	subject := schema.Subject{Lane: schema.Import, Cluster: from.cluster, Host: from.host, Kind: records[0].Kind()}
	var messages [][]byte
	// The broker's own limit is not used, since it can change between two imports of a file.
	messages, d.err = schema.Encode(batch, records, schema.MaxMessageBytes)

	for _, message := range messages {
		if d.wait() != nil {
			return
		}
		answer := make(chan error, 1)
		go func() { answer <- d.im.Publish(d.ctx, subject.String(), message) }()
		d.inFlight = answer
		d.sent++
	}
}

// deliver sends a file's records between the two copies of its manifest. The manifest has
// a run of its own, so that a later import of the file can still add the time of the boot.
func (im *importer) deliver(
	ctx context.Context, id uuid.UUID, host string, manifest schema.Manifest, records func(*delivery) error,
) error {
	from := origin{cluster: im.Cluster, host: host}
	manifest.ID = id.String()
	notices := &delivery{ctx: ctx, im: im, id: identify(id, manifest.BootedAt)}
	send(notices, from, manifest)
	if err := notices.wait(); err != nil {
		return err
	}

	content := &delivery{ctx: ctx, im: im, id: id}
	if err := cmp.Or(records(content), content.wait()); err != nil {
		return err
	}

	manifest.Messages = &content.sent
	send(notices, from, manifest)
	return notices.wait()
}

// known is nil for a zero value.
func known[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
