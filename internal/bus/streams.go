package bus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/schema"
)

// Lanes lists every lane. Each has a stream of its own, so that none can fill another's.
var Lanes = []schema.Lane{schema.Facts, schema.Detail, schema.Import}

// SimulatedCluster is the cluster that simulated hosts report as. The pages label its data as simulated.
const SimulatedCluster = "simulated"

// MaxStoredBytes is the largest message that a stream takes, however the broker is set up.
const MaxStoredBytes = 8 << 20

// StreamName is the name of a lane's stream.
func StreamName(lane schema.Lane) string { return "GPULEDGER_" + strings.ToUpper(string(lane)) }

// Queue says how a lane's stream and consumer are set up.
type Queue struct {
	Replicas       int
	MaxBytes       int64
	RedeliverAfter time.Duration
}

// Open creates or updates a lane's stream, and returns the consumer that all ingesters share.
func (q Queue) Open(ctx context.Context, conn *nats.Conn, lane schema.Lane) (jetstream.Consumer, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	// An ingester that was started without its settings must not take a stream's copies away,
	// nor shrink it below its content, which the broker would then delete.
	if stream, err := js.Stream(ctx, StreamName(lane)); err == nil {
		now := stream.CachedInfo()
		q.Replicas = max(q.Replicas, now.Config.Replicas)
		if q.MaxBytes < now.Config.MaxBytes && now.State.Msgs > 0 {
			q.MaxBytes = now.Config.MaxBytes
		}
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, fmt.Errorf("look up stream %s: %w", StreamName(lane), explain(conn, err))
	}

	stream, err := js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name:       StreamName(lane),
		Subjects:   []string{schema.Subject{Lane: lane}.Pattern()},
		Retention:  jetstream.WorkQueuePolicy,
		Discard:    jetstream.DiscardNew, // a full stream refuses, and the sender keeps the message
		MaxBytes:   q.MaxBytes,
		MaxMsgSize: MaxStoredBytes,
		Replicas:   q.Replicas,
	})
	if err != nil {
		return nil, fmt.Errorf("set up stream %s: %w", StreamName(lane), explain(conn, err))
	}

	consumer, err := stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable:       consumerName,
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       q.RedeliverAfter,
		MaxAckPending: 4096,
	})
	if err != nil {
		return nil, fmt.Errorf("set up the consumer of %s: %w", StreamName(lane), err)
	}
	return consumer, nil
}

const (
	consumerName   = "ingest"
	requestTimeout = 5 * time.Second
)

// ErrUnreachable means that there is no connection to a broker at the moment.
var ErrUnreachable = errors.New("the broker cannot be reached")

// Publish returns when the broker has stored the message.
func Publish(ctx context.Context, conn *nats.Conn, subject string, message []byte) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	_, err = js.Publish(ctx, subject, message)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, jetstream.ErrNoStreamResponse):
		err = fmt.Errorf("%w: it has no leader at the moment, or `gpuledger ingest` was never started", err)
	case errors.Is(err, nats.ErrMaxPayload):
		err = fmt.Errorf("%w: raise the broker's max_payload to 1MB", err)
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		err = ErrUnreachable
	}
	return fmt.Errorf("publish %s: %w", subject, explain(conn, err))
}

// A Waiting is the state of a lane's stream, which holds only what is not yet in Postgres.
type Waiting struct {
	jetstream.StreamState
	MaxBytes int64
	Copies   int // how many brokers should hold it
	Created  time.Time
	Now      time.Time // by the broker's clock, like the other times

	followers []*jetstream.PeerInfo
}

// Backlog returns what waits in a lane's stream.
func Backlog(ctx context.Context, conn *nats.Conn, lane schema.Lane) (Waiting, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return Waiting{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := js.Stream(ctx, StreamName(lane))
	if err != nil {
		return Waiting{}, fmt.Errorf("look up stream %s: %w", StreamName(lane), explain(conn, err))
	}

	info := stream.CachedInfo()
	waiting := Waiting{
		StreamState: info.State, MaxBytes: info.Config.MaxBytes, Copies: info.Config.Replicas,
		Created: info.Created, Now: info.TimeStamp,
	}
	if info.Cluster != nil && waiting.Copies > 1 {
		if info.Cluster.Leader == "" {
			return Waiting{}, fmt.Errorf("stream %s has no leader: most of its %d brokers must be up for a quorum",
				StreamName(lane), waiting.Copies)
		}
		waiting.followers = info.Cluster.Replicas
	}
	if waiting.Msgs > 0 && time.Since(waiting.FirstTime) > 2*time.Second {
		waiting.skipAcknowledged(ctx, stream)
	}
	return waiting, nil
}

// A broker that is killed can leave an acknowledged message in its stream until the next
// restart. It is in Postgres, and must not pass for one that waits.
func (w *Waiting) skipAcknowledged(ctx context.Context, stream jetstream.Stream) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	consumer, err := stream.Consumer(ctx, consumerName)
	if err != nil {
		return // the stream's own figures stand
	}
	if info := consumer.CachedInfo(); info.AckFloor.Stream >= w.FirstSeq {
		w.Msgs = info.NumPending + uint64(info.NumAckPending)
		w.FirstSeq = info.AckFloor.Stream + 1
		if info.AckFloor.Last != nil {
			w.FirstTime = *info.AckFloor.Last
		}
	}
}

// AwaitStored returns once an ingester has stored all that a lane's stream held when it was called.
func AwaitStored(ctx context.Context, conn *nats.Conn, lane schema.Lane, poll time.Duration) error {
	state, err := Backlog(ctx, conn, lane)
	last := state.LastSeq
	for err == nil && state.Msgs > 0 && state.FirstSeq <= last {
		waiting := state.Msgs
		outage.Sleep(ctx, poll)
		state, err = Backlog(ctx, conn, lane)
		if ctx.Err() != nil {
			return fmt.Errorf("%d %s messages still wait for an ingester", waiting, lane)
		}
	}
	return err
}

// AwaitStreams returns when an ingester has set up every stream.
func AwaitStreams(ctx context.Context, conn *nats.Conn) error {
	for _, lane := range Lanes {
		for {
			_, err := Backlog(ctx, conn, lane)
			if err == nil {
				break
			}
			if !outage.Sleep(ctx, 10*time.Millisecond) {
				return err
			}
		}
	}
	return nil
}
