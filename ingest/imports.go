package ingest

import (
	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/schema"
)

// A manifest is sent twice, and a file may be imported again with its boot. The one that says more wins.
func adaptImport(manifest schema.Manifest, r row) error {
	id, err := uuid.Parse(manifest.ID)
	if err != nil {
		return err
	}
	r["import_id"] = id
	r["run_id"] = id // the mark names the run that the manifest describes

	detail := 0
	if manifest.BootedAt != nil {
		detail++
	}
	if manifest.Messages != nil {
		detail += 2
	}
	r["detail"] = detail
	return nil
}
