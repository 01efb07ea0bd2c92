package ingest_test

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// Only the first of these may send a message to the quarantine.
func TestOnlyAnUnfitValueMakesAnUnsentRowBadData(t *testing.T) {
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
		for _, key := range [][]string{nil, {"n"}} {
			ctx, cancel := context.WithTimeout(t.Context(), c.wait)
			err := ingest.WriteValue(ctx, s.Connect(local.Superuser), c.table, key, c.value)
			cancel()
			if err == nil || ingest.IsBadData(err) != c.isBadData {
				t.Errorf("%d into %s with the key %v: got %v, and want an error for which bad data is %t",
					c.value, c.table, key, err, c.isBadData)
			}
		}
	}
}

func TestAStreamOfAnyNumberIsStoredExactly(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("node", simulate.MI300X)
	launches := schema.Launches{ProcessID: h.Start(simulate.Process{Job: "1"})}
	streams := []uint64{0, 1, 9999, 10_000, 1e8, 1e16 + 1, 1e19, math.MaxUint64}
	for i, stream := range streams {
		launches.Shapes = append(launches.Shapes, schema.Shape{Stream: &stream})
		launches.Shape = append(launches.Shape, int16(i))
		launches.StartNS = append(launches.StartNS, int64(i))
		launches.DurationNS = append(launches.DurationNS, 1)
	}
	simulate.Report(h, schema.Detail, time.Now(), launches)
	s.Collect(h)

	got := s.Rows("SELECT stream::text FROM kernel_launches ORDER BY start_ns")
	if fmt.Sprint(got) != fmt.Sprint(streams) {
		t.Errorf("got %v, and want %v", got, streams)
	}
}
