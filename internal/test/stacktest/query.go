package stacktest

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/read/status"
)

// hangLimit ends a test that hangs. It is no measure of speed.
const hangLimit = 90 * time.Second

// Wait returns when all that was published can be queried.
func (s *Stack) Wait() {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), hangLimit)
	defer cancel()
	s.Must(status.Wait(ctx, s.NATS, s.Reader))
}

// Rows runs a query as a reader. Each row is its values in Postgres's text form, with | between them.
func (s *Stack) Rows(sql string, args ...any) []string {
	s.Helper()
	asText := []any{pgx.QueryResultFormats{pgx.TextFormatCode}}
	rows, err := s.Reader.Query(s.Context(), sql, append(asText, args...)...)
	s.Must(err)
	lines, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		var cells []string
		for _, value := range row.RawValues() {
			if value == nil {
				value = []byte("NULL")
			}
			cells = append(cells, string(value))
		}
		return strings.Join(cells, "|"), nil
	})
	s.Must(err)
	return lines
}

// Expect checks a query's rows.
func (s *Stack) Expect(sql string, want ...string) {
	s.Helper()
	if got := s.Rows(sql); !slices.Equal(got, want) {
		s.Errorf("%s\n got: %s\nwant: %s", sql, strings.Join(got, "\n      "), strings.Join(want, "\n      "))
	}
}

// Eventually waits for a query to give the rows, for tests with a collector that keeps running.
func (s *Stack) Eventually(sql string, want ...string) {
	s.Helper()
	deadline := time.Now().Add(hangLimit)
	for time.Now().Before(deadline) && !slices.Equal(s.Rows(sql), want) {
		time.Sleep(20 * time.Millisecond)
	}
	s.Expect(sql, want...)
	if s.Failed() {
		s.FailNow()
	}
}

// Exec runs SQL as the superuser.
func (s *Stack) Exec(sql string, args ...any) {
	s.Helper()
	_, err := s.Admin.Exec(s.Context(), sql, args...)
	s.Must(err)
}
