package ingest

import (
	"encoding/json"

	"github.com/gpuledger/gpuledger/schema"
)

// A list of binaries is stored once, for all the processes that map the same.
func init() {
	register(adaptBinaries,
		table{name: "ledger.binaries", key: []string{"binaries_key"}},
		table{name: "ledger.mapped", key: []string{"process_key"}, order: byReading}, marks)
}

func adaptBinaries(record schema.Binaries, r row) error {
	content, err := json.Marshal(record.Binaries)
	r["binaries_key"] = key(string(content))
	return err
}
