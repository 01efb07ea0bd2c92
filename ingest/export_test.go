package ingest

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/schema"
)

var IsBadData = isBadData

// WriteValue stores a value in the column n of a table, which has a key or is copied to.
func WriteValue(ctx context.Context, conn *pgx.Conn, name string, key []string, value any) error {
	t, columns := table{name: name, key: key}, []string{"n"}
	s := &statement{columns: columns, insert: t.insert(columns), copy: t.copy(columns)}
	return writeRows(ctx, conn, []placedRow{{s, row{"n": value}}})
}

// KindTables returns the tables of each kind, by the name of the kind.
func KindTables() map[string][]string {
	tables := map[string][]string{}
	for name, k := range kinds {
		for _, t := range k.tables {
			tables[name] = append(tables[name], t.name)
		}
	}
	return tables
}

// EmptyRecord returns a record of the kind.
func EmptyRecord(kind string) schema.Record { return kinds[kind].record }

// FilledColumns names all that the record's row holds: its fields, the envelope, the keys and what its adapter adds.
func FilledColumns(batch schema.Batch, record schema.Record) ([]string, error) {
	m := message{batch: batch, from: schema.Subject{Host: bus.WatcherHost("slurm")}} // which may send any kind
	m.receivedAt = batch.Wall
	r, err := m.rowOf(record, m.envelope(), kinds[record.Kind()].adapt)
	return slices.Collect(maps.Keys(r)), err
}

// RunWithin is Run with another limit on the time that a message may take.
func RunWithin(ctx context.Context, conn *nats.Conn, config Config, limit time.Duration) error {
	in, err := open(ctx, config)
	if err != nil {
		return err
	}
	defer in.close()
	in.workLimit = limit
	return in.run(ctx, conn)
}
