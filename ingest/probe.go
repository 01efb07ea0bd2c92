package ingest

import "github.com/gpuledger/gpuledger/schema"

// Where the probe's observations go.
func init() {
	register[schema.Runtime](nil, table{name: "ledger.runtime", key: []string{"process_key", "api"}, order: byReading}, marks)
	register[schema.Device](nil, table{name: "ledger.device", key: []string{"process_key", "number"}, order: byReading})
	register[schema.ProbeSession](nil, table{name: "ledger.probe_session", key: []string{"process_key", "session"}, order: byReading})
	register[schema.StreamMask](nil, table{name: "ledger.stream_mask", key: []string{"process_key", "session", "number"}}, marks)
	register[schema.EngineUse](nil,
		table{name: "ledger.engine_use", key: []string{"process_key", "session", "engine_id", "node_id"}, order: []string{"executions"}}, marks)
}
