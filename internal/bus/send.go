package bus

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/schema"
)

// Send publishes what is spooled, each lane oldest first, until ctx ends.
func (s *Spool) Send(ctx context.Context, conn *nats.Conn, logger *slog.Logger) {
	var lanes sync.WaitGroup
	for lane := range s.queues {
		lanes.Go(func() { s.sendLane(ctx, conn, lane, logger) })
	}
	lanes.Wait()
}

func (s *Spool) sendLane(ctx context.Context, conn *nats.Conn, lane schema.Lane, logger *slog.Logger) {
	publishing := outage.Log{Logger: logger, Activity: "publish " + string(lane)}
	reading := outage.Log{Logger: logger, Activity: "read spooled " + string(lane)}
	sendOldest := func() error { return s.sendOldest(ctx, conn, lane, &reading) }

	for ctx.Err() == nil {
		if _, waiting := s.oldest(lane); waiting {
			_ = publishing.Retry(ctx, sendOldest) // fails only when ctx ends
			continue
		}
		select {
		case <-s.queues[lane].added:
		case <-ctx.Done():
		}
	}
}

func (s *Spool) oldest(lane schema.Lane) (spooled, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if files := s.queues[lane].files; len(files) > 0 {
		return files[0], true
	}
	return spooled{}, false
}

// sendOldest publishes a lane's oldest file and deletes it. One that is damaged is counted as dropped.
func (s *Spool) sendOldest(ctx context.Context, conn *nats.Conn, lane schema.Lane, reading *outage.Log) error {
	file, waiting := s.oldest(lane)
	if !waiting {
		return nil
	}

	subject, message, damage := readSpooled(s.path(lane, file.number))
	switch {
	case damage == nil:
		err := Publish(ctx, conn, subject, message)
		s.queues[lane].isRefused.Store(err != nil)
		if err != nil {
			return err
		}
	case !errors.Is(damage, errTorn) && !errors.Is(damage, fs.ErrNotExist) && !errors.Is(damage, syscall.EIO):
		return damage // the file may be sound, as when descriptors have run out
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if files := s.queues[lane].files; len(files) == 0 || files[0] != file {
		return nil // it has made way for another in the meantime
	}
	reading.Note(damage)
	if damage != nil {
		s.count(lane)
	}
	s.remove(lane)
	return nil
}

// Expose registers the gauge that tells whether the broker takes the spool's messages. The registry may be nil.
func (s *Spool) Expose(registry prometheus.Registerer) {
	options := prometheus.GaugeOpts{Name: "gpuledger_publish_up", Help: "1 while the broker takes what is sent to it."}
	promauto.With(registry).NewGaugeFunc(options, func() float64 {
		for lane, q := range s.queues {
			if _, waiting := s.oldest(lane); waiting && q.isRefused.Load() {
				return 0
			}
		}
		return 1
	})
}

// Drain returns when Send has emptied the spool, or fails at the limit.
func (s *Spool) Drain(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		bytes, _ := s.State()
		if bytes == 0 {
			return nil
		}
		if !outage.Sleep(ctx, 5*time.Millisecond) {
			return fmt.Errorf("the broker has not taken %d bytes; they stay in %s and go out with the next run",
				bytes, s.dir)
		}
	}
}
