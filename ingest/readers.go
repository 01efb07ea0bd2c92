package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
)

// A readerTransaction is a row of ledger.reader_transactions.
type readerTransaction struct {
	PID         int
	Transaction string
	Role        string
	Application string
}

// A readerWatch ends the readers whose locks would stall an upgrade, and whose snapshots keep vacuum from its work.
type readerWatch struct {
	in        *ingester
	firstSeen map[readerTransaction]time.Time
}

// gap is the time between two looks: a tenth of the limit, from 100 ms up to a minute.
func (w *readerWatch) gap() time.Duration {
	gap := min(w.in.ReaderTimeout/10, time.Minute)
	return max(gap, 100*time.Millisecond)
}

// look notes the open transactions, and ends those that it has seen for longer than the limit.
func (w *readerWatch) look(ctx context.Context) error {
	const query = "SELECT pid, transaction, role, application FROM ledger.reader_transactions()"
	rows, _ := w.in.pool.Query(ctx, query) // CollectRows returns its error
	readers, err := pgx.CollectRows(rows, pgx.RowToStructByName[readerTransaction])
	if err != nil {
		return err
	}

	stillOpen := map[readerTransaction]time.Time{}
	var failures []error
	for _, reader := range readers {
		identity := readerTransaction{PID: reader.PID, Transaction: reader.Transaction} // it can rename itself
		since, known := w.firstSeen[identity]
		if !known {
			since = time.Now()
		}
		stillOpen[identity] = since

		if time.Since(since) > w.in.ReaderTimeout {
			failures = append(failures, w.end(ctx, reader))
		}
	}
	w.firstSeen = stillOpen
	return errors.Join(failures...)
}

var errMayNotEndReaders = errors.New("a reader is over --reader-timeout, and the database's owner may not end it: " +
	"as a superuser, run the SQL that `gpuledger migrate --print-roles` prints")

func (w *readerWatch) end(ctx context.Context, reader readerTransaction) error {
	var ended bool
	err := w.in.pool.QueryRow(ctx, "SELECT ledger.end_reader($1, $2)", reader.PID, reader.Transaction).Scan(&ended)
	if pgerror.HasCode(err, pgerror.InsufficientPrivilege) {
		return errMayNotEndReaders
	}

	if ended {
		w.in.Logger.Warn("ended a reader that kept a transaction or a lock for longer than --reader-timeout",
			"pid", reader.PID, "role", reader.Role, "application", reader.Application)
	}
	return err
}
