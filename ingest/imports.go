package ingest

import (
	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/schema"
)

func adaptImport(manifest schema.Manifest, r row) error {
	id, err := uuid.Parse(manifest.ID)
	detail := 0
	if manifest.BootedAt != nil {
		detail++
	}
	if manifest.Messages != nil {
		detail += 2
	}
	r["import_id"], r["run_id"], r["detail"] = id, id, detail // The mark names the run that the manifest describes.
	return err
}
