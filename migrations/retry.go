package migrations

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"

	_ "embed" // for the query
)

//go:embed sql/blockers.sql
var blockersSQL string

const (
	// The pause between attempts doubles, so that readers and the refresh have most of the time.
	firstPause   = 250 * time.Millisecond
	longestPause = 4 * time.Second

	lookEvery   = 25 * time.Millisecond // several times within the shortest wait for a lock
	remindEvery = time.Minute
)

// A blocker is a session that keeps an attempt from a lock.
type blocker struct {
	PID         int
	Role        string
	Application string
	Transaction string // as pg_locks names it
}

// retry makes attempts until one ends for another reason than a lock.
func (u *upgrade) retry(ctx context.Context) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		blockers, err := u.observeAttempt(ctx)
		if !hasCode(err, lockNotAvailable, deadlockDetected) {
			return err
		}

		if len(blockers) == 0 {
			slog.Warn("migrate could not get a lock, and will try again", "error", err)
		}
		if err := u.outwait(ctx, blockers, pause); err != nil {
			return fmt.Errorf("wait for other sessions to give up their locks: %w", err)
		}
	}
}

// observeAttempt makes one attempt, and also returns the sessions that it last waited for.
func (u *upgrade) observeAttempt(ctx context.Context) ([]blocker, error) {
	turnPID := u.turn.PgConn().PID()
	outcome := make(chan error)
	go func() { outcome <- u.attempt(ctx) }()

	var last []blocker
	for {
		select {
		case err := <-outcome:
			return last, err
		case <-time.After(lookEvery):
		}

		// The attempt does not depend on the observer, so a failure here only leaves the blockers unnamed.
		rows, _ := u.observer.Query(ctx, blockersSQL, []uint32{turnPID, u.tablesPID.Load()})
		blockers, _ := pgx.CollectRows(rows, pgx.RowToStructByName[blocker])
		if len(blockers) > 0 {
			last = blockers
		}
	}
}

// outwait names the blockers, and pauses until their transactions have ended.
// An attempt before that would hold up the readers for nothing, again and again while a backup runs.
func (u *upgrade) outwait(ctx context.Context, blockers []blocker, pause time.Duration) error {
	var transactions []string
	for _, b := range blockers {
		transactions = append(transactions, b.Transaction)
	}

	var loggedAt time.Time
	for {
		if time.Since(loggedAt) > remindEvery {
			logBlockers(blockers)
			loggedAt = time.Now()
		}

		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}

		const anyOpenSQL = "SELECT EXISTS (SELECT FROM pg_locks WHERE virtualtransaction = ANY ($1))"
		var anyOpen bool
		err := u.observer.QueryRow(ctx, anyOpenSQL, transactions).Scan(&anyOpen)
		if err != nil || !anyOpen {
			return err
		}
	}
}

func logBlockers(blockers []blocker) {
	for _, b := range blockers {
		advice := fmt.Sprintf("let it finish, or end it as a superuser: SELECT pg_terminate_backend(%d)", b.PID)
		slog.Warn("migrate waits for another session",
			"pid", b.PID, "role", b.Role, "application", b.Application, "advice", advice)
	}
}
