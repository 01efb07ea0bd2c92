package ingest

import "github.com/gpuledger/gpuledger/schema"

func init() {
	register[schema.Accounting](nil, table{
		name:  "ledger.accounting",
		key:   []string{"job_id", "cluster", "scheduler", "attempt", "submitted_at"},
		order: []string{"read_at"},
	}, marks)
}
