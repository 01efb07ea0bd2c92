package ingest

import "github.com/gpuledger/gpuledger/schema"

// kinds lists every kind of record, with its adapter and the tables that its rows go to, in that order.
var kinds = byName(
	// What a collector reads.
	kindOf[schema.Topology](nil,
		table{name: "ledger.topology", key: []string{"topology_key"}},
		table{name: "ledger.topology_reading"},
		marks),
	kindOf[schema.Agent](nil,
		table{name: "ledger.agent", key: []string{"topology_key", "node_id"}},
		marks),
	kindOf[schema.Process](nil,
		table{name: "ledger.process", key: []string{"process_key"}, order: byReading},
		marks),
	kindOf(adaptBinaries,
		table{name: "ledger.binaries", key: []string{"binaries_key"}},
		table{name: "ledger.mapped", key: []string{"process_key"}, order: byReading},
		marks),
	kindOf(adaptSamples,
		table{name: "ledger.samples"},
		marks),
	kindOf[schema.ErrorCounts](nil,
		table{name: "ledger.error_counts"},
		marks),
	kindOf[schema.CardLinks](nil,
		table{name: "ledger.card_links"},
		marks),
	kindOf(adaptCardEvent,
		table{name: "ledger.card_event", key: []string{"host_key", "boot_id", "sequence", "event"}},
		marks),

	// What a collector says of itself.
	kindOf[schema.Heartbeat](nil,
		table{name: "ledger.run", key: []string{"host_key", "run_id"}, order: byReading},
		marks),
	kindOf[schema.Failure](nil,
		table{name: "ledger.failure", key: []string{"host_key", "run_id", "source", "since_ns"}, order: bySequence},
		marks),

	// What the probe observes.
	kindOf[schema.Runtime](nil,
		table{name: "ledger.runtime", key: []string{"process_key", "api"}, order: byReading},
		marks),
	kindOf[schema.Device](nil,
		table{name: "ledger.device", key: []string{"process_key", "number"}, order: byReading}),
	kindOf[schema.ProbeSession](nil,
		table{name: "ledger.probe_session", key: []string{"process_key", "session"}, order: byReading}),
	kindOf[schema.StreamMask](nil,
		table{name: "ledger.stream_mask", key: []string{"process_key", "session", "number"}},
		marks),
	kindOf[schema.EngineUse](nil,
		table{
			name:  "ledger.engine_use",
			key:   []string{"process_key", "session", "engine_id", "node_id"},
			order: []string{"executions"},
		},
		marks),

	// Kernel timings, from the probe or from a trace.
	kindOf(adaptKernel,
		table{name: "ledger.kernel", statement: "name_kernel"}),
	kindOf(adaptGraph,
		table{name: "ledger.graph", key: []string{"graph_key"}}),
	kindOf(adaptLaunches,
		table{name: "ledger.launches"}),
	kindOf(adaptTotals,
		table{
			name:  "ledger.kernel_totals",
			key:   []string{"process_key", "session", "part"},
			order: append([]string{"progress"}, byReading...),
		},
		marks),

	// What comes only from files.
	kindOf(adaptImport,
		table{name: "ledger.import", key: []string{"import_id"}, order: []string{"detail", "received_at"}},
		marks),

	// What a scheduler says. Its jobs may come from files too.
	kindOf(adaptAccounting,
		table{
			name:  "ledger.accounting",
			key:   []string{"job_id", "cluster", "scheduler", "attempt", "submitted_at"},
			merge: "rules.merge_accounting",
		},
		marks),
	kindOf(fromWatcher[schema.Offer],
		table{name: "ledger.offer", key: []string{"cluster", "scheduler", "node", "read_at"}},
		table{name: "ledger.latest_offer", key: []string{"cluster", "scheduler", "node"}, order: []string{"read_at"}}),
	kindOf(adaptPoll,
		table{name: "ledger.watch", key: []string{"run_id", "cluster"}, order: bySequence},
		marks),
)

// byReading makes the latest reading win. Uptime is read to a hundredth of a second, so ties happen.
var byReading = []string{"uptime_ns", "run_id", "seq"}

// bySequence makes the later message of one run win.
var bySequence = []string{"seq"}

// marks is the table through which a record asks for a refresh of the caches.
var marks = table{name: "cache.mark"}

// A kind says how the records of one kind are read, and where they go.
type kind struct {
	record schema.Record // an empty one
	decode func(payload []byte) (schema.Batch, []schema.Record, error)
	adapt  adapter
	tables []table
}

// An adapter checks a record, and sets the columns of its row that are not simply its fields.
type adapter func(schema.Record, row) error

// kindOf stores records of type T in the tables. adapt is nil where a record's fields are all that it needs.
func kindOf[T schema.Record](adapt func(T, row) error, tables ...table) kind {
	var empty T
	k := kind{record: empty, decode: decodeAs[T], tables: tables}
	if adapt != nil {
		k.adapt = func(record schema.Record, r row) error { return adapt(record.(T), r) }
	}
	return k
}

func decodeAs[T schema.Record](payload []byte) (schema.Batch, []schema.Record, error) {
	batch, typed, err := schema.Decode[T](payload)
	records := make([]schema.Record, len(typed))
	for i, record := range typed {
		records[i] = record
	}
	return batch, records, err
}

func byName(list ...kind) map[string]kind {
	named := map[string]kind{}
	for _, k := range list {
		named[k.record.Kind()] = k
	}
	return named
}
