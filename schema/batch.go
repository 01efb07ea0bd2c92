// Package schema declares gpuledger's records, their Arrow encoding and their
// NATS subjects. A field's col tag names it on the wire and in Postgres. A nil
// pointer, slice or map means unknown. docs/wire-format.md describes the bytes.
package schema

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/google/uuid"
)

// A Record is one row of a message. All rows of a message have the same kind.
type Record interface {
	Kind() string
}

// Batch says where a message stands among all others.
type Batch struct {
	BootID uuid.UUID     // the kernel's boot id
	RunID  uuid.UUID     // one unbroken stretch of reporting; later runs of a collector sort later
	Seq    int64         // counts from 1 in each run and lane
	Uptime time.Duration // CLOCK_BOOTTIME at the reading; orders readings within a boot
	Wall   time.Time     // the wall clock at the same instant; zero if unknown
}

func (b Batch) metadata(kind string) arrow.Metadata {
	keys := []string{"kind", "boot_id", "run_id", "seq", "uptime_ns"}
	values := []string{kind, b.BootID.String(), b.RunID.String(), fmt.Sprint(b.Seq), fmt.Sprint(int64(b.Uptime))}
	if !b.Wall.IsZero() {
		keys = append(keys, "wall_ns")
		values = append(values, fmt.Sprint(b.Wall.UnixNano()))
	}
	return arrow.NewMetadata(keys, values)
}

func parseBatch(metadata arrow.Metadata, kind string) (Batch, error) {
	values := metadata.ToMap()
	if values["kind"] != kind {
		return Batch{}, fmt.Errorf("it holds %.40q records, not %s", values["kind"], kind)
	}

	var faults error
	id := func(key string) uuid.UUID {
		id, err := uuid.Parse(values[key])
		if err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s is %.40q, not a UUID", key, values[key]))
		}
		return id
	}
	number := func(key string, least int64) int64 {
		n, err := strconv.ParseInt(values[key], 10, 64)
		if err != nil || n < least {
			faults = errors.Join(faults, fmt.Errorf("%s is %.40q, not a number from %d up", key, values[key], least))
		}
		return n
	}

	batch := Batch{
		BootID: id("boot_id"),
		RunID:  id("run_id"),
		Seq:    number("seq", 1),
		Uptime: time.Duration(number("uptime_ns", 0)),
	}
	if _, known := values["wall_ns"]; known {
		batch.Wall = time.Unix(0, number("wall_ns", 0))
	}
	return batch, faults
}
