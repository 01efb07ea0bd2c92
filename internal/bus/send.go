package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/internal/outage"
	"github.com/gpuledger/gpuledger/schema"
)

// Send publishes what is spooled, each lane oldest first, until ctx ends.
func (s *Spool) Send(ctx context.Context, conn *nats.Conn, logger *slog.Logger) {
	var lanes sync.WaitGroup
	for lane, q := range s.queues {
		lanes.Go(func() {
			log := outage.Log{Logger: logger, Activity: "publish " + string(lane)}
			for ctx.Err() == nil {
				if _, waiting := s.oldest(lane); waiting {
					_ = log.Retry(ctx, func() error { return s.sendOldest(ctx, conn, lane, logger) }) // fails only when ctx ends
					continue
				}
				select {
				case <-q.added:
				case <-ctx.Done():
				}
			}
		})
	}
	lanes.Wait()
}

func (s *Spool) oldest(lane schema.Lane) (spooled, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if files := s.queues[lane].files; len(files) > 0 {
		return files[0], true
	}
	return spooled{}, false
}

func (s *Spool) sendOldest(ctx context.Context, conn *nats.Conn, lane schema.Lane, logger *slog.Logger) error {
	file, waiting := s.oldest(lane)
	if !waiting {
		return nil
	}
	path := s.path(lane, file.number)
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	subject, message, _ := bytes.Cut(content, []byte("\n"))
	_, damage := schema.ParseSubject(string(subject))
	if damage == nil {
		damage = schema.Check(message)
	}
	if damage == nil {
		if err := Publish(ctx, conn, string(subject), message); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.remove(lane, file) && damage != nil {
		logger.Warn("dropped a damaged spool file", "file", path)
		s.count(oneOf(lane))
	}
	return nil
}

// Drain returns when Send has emptied the spool.
func (s *Spool) Drain(ctx context.Context) error {
	for {
		bytes, _ := s.State()
		if bytes == 0 {
			return nil
		}
		if !outage.Sleep(ctx, 5*time.Millisecond) {
			return fmt.Errorf("the broker has not taken %d bytes; they stay in %s and go out with the next run", bytes, s.dir)
		}
	}
}
