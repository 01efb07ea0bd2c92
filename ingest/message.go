package ingest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/schema"
)

// A rawMessage is a message as the broker delivered it.
type rawMessage struct {
	subject    string
	payload    []byte
	receivedAt time.Time
}

// A message is one that has been decoded into rows.
type message struct {
	rawMessage
	from    schema.Subject
	hostKey uuid.UUID
	batch   schema.Batch
	rows    []row

	// These are known once it is being stored.
	storedOn   pgtype.Date
	followsGap bool // it is a fact, and an earlier one of its run has not landed
}

// isLate reports whether the message has waited in the stream, or in its sender's spool.
func (m *message) isLate() bool {
	wasSpooled := !m.batch.Wall.IsZero() && m.receivedAt.Sub(m.batch.Wall) > bus.ClockSlack
	return wasSpooled || time.Since(m.receivedAt) > 3*time.Second
}

// decode gives up on a message that takes too long. The work cannot be stopped, but it holds nothing up.
func (in *ingester) decode(ctx context.Context, raw rawMessage) (*message, error) {
	type result struct {
		m   *message
		err error
	}
	done := make(chan result, 1)
	go func() {
		m, err := raw.decode()
		done <- result{m, err}
	}()

	select {
	case r := <-done:
		if r.err == nil && r.m.from.Kind == (schema.Kernel{}).Kind() {
			in.demangle(r.m)
		}
		return r.m, r.err
	case <-time.After(in.workLimit):
		return nil, fmt.Errorf("%w to read: over %s", errTooSlow, in.workLimit)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (raw rawMessage) decode() (_ *message, err error) {
	defer func() {
		if fault := recover(); fault != nil { // or the message would crash each ingester in turn
			err = fmt.Errorf("malformed: %v", fault)
		}
	}()

	from, err := schema.ParseSubject(raw.subject)
	if err != nil {
		return nil, err
	}
	kind, known := kinds[from.Kind]
	if !known {
		return nil, fmt.Errorf("records of kind %q are unknown: upgrade the ingester", from.Kind)
	}
	batch, records, err := kind.decode(raw.payload)
	if err != nil {
		return nil, err
	}

	m := &message{rawMessage: raw, from: from, hostKey: key(from.Cluster, from.Host), batch: batch}
	envelope := m.envelope()
	for _, record := range records {
		r, err := m.rowOf(record, envelope, kind.adapt)
		if err != nil {
			return nil, fmt.Errorf("malformed: %w", err)
		}
		m.rows = append(m.rows, r)
	}
	return m, nil
}

func (m *message) rowOf(record schema.Record, envelope row, adapt adapter) (row, error) {
	r := row(schema.Columns(record))
	maps.Copy(r, envelope)
	m.addKeys(r)
	if adapt == nil {
		return r, nil
	}
	return r, adapt(record, r)
}

// envelope is the columns that every row of the message has.
func (m *message) envelope() row {
	r := row{
		"kind":        m.from.Kind,
		"lane":        string(m.from.Lane),
		"cluster":     m.from.Cluster,
		"sender":      m.from.Host,
		"host_key":    m.hostKey,
		"boot_id":     m.batch.BootID,
		"run_id":      m.batch.RunID,
		"seq":         m.batch.Seq,
		"uptime_ns":   int64(m.batch.Uptime),
		"received_at": m.receivedAt,
		"stored_on":   &m.storedOn,
	}
	if !m.batch.Wall.IsZero() {
		r["host_read_at"] = m.batch.Wall
		r["read_at"] = r.bounded(m.batch.Wall)
	}
	return r
}

// bounded replaces a sender's time by the broker's if it cannot be true, since nothing is sent before it is read.
func (r row) bounded(at time.Time) time.Time {
	receivedAt := r["received_at"].(time.Time)
	if r["lane"] != string(schema.Import) && at.Sub(receivedAt) > bus.ClockSlack {
		return receivedAt
	}
	return at
}

// addKeys names the process and the topology that a row speaks of. Both keys include the
// host of the subject, so no sender can touch another's records.
func (m *message) addKeys(r row) {
	if pid, ok := r["pid"]; ok {
		r["process_key"] = key(m.hostKey, m.batch.BootID, pid, r["start_ticks"])
	}
	switch hash := r["topology_hash"].(type) {
	case string:
		r["topology_key"] = key(m.hostKey, hash)
	case *string:
		if hash != nil {
			r["topology_key"] = key(m.hostKey, *hash)
		}
	}
}

// key hashes the parts of a natural id. Stored rows depend on it, so it must never change.
func key(parts ...any) uuid.UUID {
	var text []byte
	for _, part := range parts {
		text = append(fmt.Append(text, part), 0)
	}
	sum := sha256.Sum256(text)
	return uuid.UUID(sum[:16])
}
