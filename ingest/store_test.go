package ingest_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// pgx gives all of these as one type of error, and only the first may send a message to the quarantine.
func TestOnlyAnUnfitValueMakesAnUnsentBatchBadData(t *testing.T) {
	s := stacktest.Idle(t)
	s.Exec("CREATE TABLE small (n smallint); CREATE TABLE locked (n smallint)")
	s.Exec("BEGIN; LOCK locked")

	for _, c := range []struct {
		table     string
		value     int
		wait      time.Duration
		isBadData bool
	}{
		{table: "small", value: 1 << 20, wait: time.Minute, isBadData: true},
		{table: "missing", value: 1, wait: time.Minute},
		{table: "locked", value: 1, wait: time.Second},
	} {
		conn := s.Connect(local.Superuser)
		var batch pgx.Batch
		batch.Queue("INSERT INTO "+c.table+" (n) VALUES ($1)", c.value)

		ctx, cancel := context.WithTimeout(t.Context(), c.wait)
		err := ingest.SendBatch(ctx, conn, &batch)
		cancel()
		if err == nil || ingest.IsBadData(err) != c.isBadData {
			t.Errorf("%d into %s: got %v, and want an error for which bad data is %t",
				c.value, c.table, err, c.isBadData)
		}
	}
}
