package ingest

import (
	"maps"
	"slices"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/schema"
)

var (
	SendBatch = sendBatch
	IsBadData = isBadData
)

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
	r, err := m.rowOf(record, m.envelope(), kinds[record.Kind()].adapt)
	return slices.Collect(maps.Keys(r)), err
}
