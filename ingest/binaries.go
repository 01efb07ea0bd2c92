package ingest

import (
	"encoding/json"

	"github.com/gpuledger/gpuledger/schema"
)

func adaptBinaries(record schema.Binaries, r row) error {
	content, err := json.Marshal(record.Binaries)
	r["binaries_key"] = key(string(content))
	return err
}
