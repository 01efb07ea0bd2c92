package scheduler

import (
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/schema"
)

// A sender numbers a run's messages and spools them.
type sender struct {
	conn    *nats.Conn
	spool   *bus.Spool
	subject schema.Subject
	run     uuid.UUID
	sent    int64
	drops   int64 // the spool's count when the run began
}

func (s *sender) startRun() {
	_, dropped := s.spool.State()
	s.run, s.sent, s.drops = uuid.Must(uuid.NewV7()), 0, dropped.Facts
}

func (s *sender) hasLostMessages() bool {
	_, dropped := s.spool.State()
	return dropped.Facts > s.drops
}

// recordsAtOnce keeps a message quick to store, and the memory for encoding it small.
const recordsAtOnce = 1000

func send[T schema.Record](s *sender, records []*T) (lost error) {
	for chunk := range slices.Chunk(records, recordsAtOnce) {
		values := make([]T, len(chunk))
		for i, record := range chunk {
			values[i] = *record
		}

		// A watcher has no boot of its own that matters, so its run stands in for one.
		batch := schema.Batch{BootID: s.run, RunID: s.run, Seq: s.sent + 1, Wall: time.Now()}
		messages, err := schema.Encode(batch, values, bus.MessageLimit(s.conn))
		lost = errors.Join(lost, err)

		subject := s.subject
		subject.Kind = values[0].Kind()
		for _, message := range messages {
			s.sent++
			if err := s.spool.Put(subject, message); err != nil {
				return err
			}
		}
	}
	return lost
}
