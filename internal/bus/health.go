package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/schema"
)

// QuorumWait is how long a stream's leader may go without hearing from a majority. It asks every second.
const QuorumWait = 3 * time.Second

// CheckQuorum returns a stream's state once most of the brokers that hold it have been heard from since a moment.
// A leader that is left alone goes on answering for a while, and can store nothing.
func CheckQuorum(ctx context.Context, conn *nats.Conn, lane schema.Lane, since time.Time) (Waiting, error) {
	for {
		within := time.Since(since)
		state, err := Backlog(ctx, conn, lane)
		if err != nil {
			return state, err
		}

		heard := state.CopiesHeard(within)
		if 2*heard > state.Copies {
			return state, nil
		}
		if within >= QuorumWait || !outage.Sleep(ctx, 100*time.Millisecond) {
			return state, fmt.Errorf("stream %s has no quorum: %d of its %d brokers answer",
				StreamName(lane), heard, state.Copies)
		}
	}
}

// CopiesHeard counts the stream's leader, and the followers that it has heard from lately.
func (w Waiting) CopiesHeard(within time.Duration) int {
	heard := 1
	for _, follower := range w.followers {
		if !follower.Offline && follower.Active > 0 && follower.Active <= within {
			heard++
		}
	}
	return heard
}

// ClockSlack is how far a sender's clock may be from the broker's. rules.clock_slack has the same.
const ClockSlack = time.Minute

// ClockSubject has the broker describe the asker's own login, in an answer that carries the broker's time.
const ClockSubject = "$SYS.REQ.USER.INFO"

// TrialSubject carries an empty message that shows whether the broker still stores. Ingesters throw it away.
var TrialSubject = schema.Subject{Lane: schema.Facts, Cluster: "@", Host: "@ingester", Kind: "trial"}.String()

// TryStoring is for a stream that has gone quiet. After a failed write, a broker answers every question about a
// stream as before, and drops its messages without a word.
func TryStoring(ctx context.Context, conn *nats.Conn) error {
	err := Publish(ctx, conn, TrialSubject, nil)
	_, isRefusal := errors.AsType[jetstream.JetStreamError](err)
	switch {
	case err == nil || errors.Is(err, nats.ErrPermissionViolation): // the keys of release 0.1 may not try
		return nil
	case isRefusal:
		return err
	}
	return fmt.Errorf("it stores no message; if its disk was full, restart it: %w", err)
}
