package ingest

import (
	"encoding/json"

	"github.com/gpuledger/gpuledger/schema"
)

// A list of binaries is stored once, under a hash of it, for all the processes that map the same.
func adaptBinaries(record schema.Binaries, r row) error {
	content, err := json.Marshal(record.Binaries)
	r["binaries_key"] = key(string(content))
	return err
}
