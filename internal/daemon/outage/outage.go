// Package outage retries what fails for a while, and logs that without flooding.
package outage

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"time"
)

const (
	remindEvery = 5 * time.Minute
	// Something that fails and recovers by turns is logged no more often than this.
	quietFor = time.Minute
)

// A Log reports a failing activity when it starts to fail, every few minutes, and when it recovers.
type Log struct {
	Logger   *slog.Logger
	Activity string

	failures  int       // since the last recovery that was logged
	since     time.Time // when it began to fail; zero while it works
	warnedAt  time.Time
	hasWarned bool // whether the last line said that it fails
}

// Note records the outcome of one try.
func (l *Log) Note(err error) {
	if err == nil {
		l.noteSuccess()
		return
	}

	l.failures++
	if l.since.IsZero() {
		l.since = time.Now()
	}

	silence := time.Since(l.warnedAt)
	if silence > remindEvery || (silence > quietFor && !l.hasWarned) {
		l.warnedAt = time.Now()
		l.hasWarned = true
		l.Logger.Warn("failing", "activity", l.Activity, "failures", l.failures, "error", err)
	}
}

func (l *Log) noteSuccess() {
	if l.hasWarned {
		after := time.Since(l.since).Round(time.Second)
		l.Logger.Info("recovered", "activity", l.Activity, "failures", l.failures, "after", after)
		l.failures = 0
		l.hasWarned = false
	}
	l.since = time.Time{}
}

// Retry calls try until it succeeds or ctx ends. The pauses grow to a few seconds,
// and are uneven, so that a thousand nodes do not come back at once.
func (l *Log) Retry(ctx context.Context, try func() error) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		err := try()
		if err != nil && ctx.Err() != nil {
			return err
		}
		l.Note(err)
		if err == nil {
			return nil
		}
		if !Sleep(ctx, pause+rand.N(pause)) {
			return err
		}
	}
}

// Sleep waits, and reports whether ctx is still alive.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
