package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/schema"
)

// What goes into one transaction. Together with the read-ahead, these bound memory whatever the backlog.
const (
	groupMessages  = 256
	groupBytes     = 2 << 20
	readAheadBytes = bus.MaxStoredBytes + 1<<20
)

// consume lands one lane's messages, and acknowledges each after its commit.
func (in *ingester) consume(ctx context.Context, conn *nats.Conn, lane schema.Lane) {
	queue := bus.Queue{Replicas: in.Replicas, MaxBytes: in.StreamBytes, RedeliverAfter: in.RedeliverAfter}
	receiving := outage.Log{Logger: in.Logger, Activity: "receive " + string(lane)}
	storing := outage.Log{Logger: in.Logger, Activity: "store " + string(lane)}

	_ = receiving.Retry(ctx, func() error { // fails only when ctx ends
		consumer, err := queue.Open(ctx, conn, lane)
		if err != nil {
			return err
		}
		inbox, err := consumer.Messages(
			jetstream.PullMaxBytes(readAheadBytes),
			jetstream.PullExpiry(4*time.Second),
			jetstream.PullHeartbeat(2*time.Second))
		if err != nil {
			return err
		}
		receiving.Note(nil)
		defer handBack(inbox)

		for {
			group, err := nextGroup(ctx, inbox)
			if err != nil {
				return err
			}
			if err := in.landGroup(ctx, group, &storing); err != nil {
				return err
			}
		}
	})
}

// nextGroup waits for one message, and adds those that are right behind it.
func nextGroup(ctx context.Context, inbox jetstream.MessagesContext) ([]jetstream.Msg, error) {
	first, err := inbox.Next(jetstream.NextContext(ctx))
	if err != nil {
		return nil, err
	}

	group := []jetstream.Msg{first}
	bytes := len(first.Data())
	until := time.Now().Add(25 * time.Millisecond)
	for len(group) < groupMessages && bytes < groupBytes {
		wait := max(time.Until(until), time.Millisecond)
		next, err := inbox.Next(jetstream.NextMaxWait(wait))
		if err != nil {
			break
		}
		group = append(group, next)
		bytes += len(next.Data())
	}
	return group, nil //nolint:nilerr // the time is up, or the next call meets the error again
}

// landGroup stores the messages together, but for suspects, each of which goes alone.
func (in *ingester) landGroup(ctx context.Context, group []jetstream.Msg, log *outage.Log) error {
	var trusted, suspects []jetstream.Msg
	var delivered []rawMessage
	for _, msg := range group {
		raw, deliveries := unwrap(msg)
		switch {
		case raw.subject == bus.TrialSubject:
			_ = msg.Ack()
		case deliveries > trustedDeliveries:
			suspects = append(suspects, msg)
		default:
			trusted = append(trusted, msg)
			delivered = append(delivered, raw)
		}
	}

	err := log.Retry(ctx, func() error { return in.metrics.count("store", in.land(ctx, delivered)) })
	in.settle(trusted, err)
	for i, msg := range suspects {
		if err == nil {
			raw, _ := unwrap(msg)
			err = in.landSuspect(ctx, raw, log)
		}
		in.settle(suspects[i:i+1], err)
	}
	return err
}

func unwrap(msg jetstream.Msg) (raw rawMessage, deliveries uint64) {
	raw = rawMessage{subject: msg.Subject(), payload: msg.Data(), receivedAt: time.Now()}
	if metadata, err := msg.Metadata(); err == nil {
		raw.receivedAt, deliveries = metadata.Timestamp, metadata.NumDelivered
	}
	return raw, deliveries
}

// settle tells the broker whether messages have landed. It ignores errors, since they only bring a message again.
func (in *ingester) settle(messages []jetstream.Msg, landErr error) {
	for _, msg := range messages {
		if landErr == nil {
			_ = msg.Ack()
		} else {
			_ = msg.Nak()
		}
	}

	if landErr == nil && len(messages) > 0 {
		oldest, _ := unwrap(messages[0])
		in.metrics.lag.Observe(time.Since(oldest.receivedAt).Seconds())
	}
}

// handBack returns the messages that were read ahead, so that another ingester gets them at once.
func handBack(inbox jetstream.MessagesContext) {
	inbox.Drain()
	defer inbox.Stop()
	for {
		msg, err := inbox.Next(jetstream.NextMaxWait(100 * time.Millisecond))
		if err != nil || errors.Is(msg.Nak(), nats.ErrConnectionClosed) {
			return
		}
	}
}
