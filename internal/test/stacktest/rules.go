package stacktest

import (
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/migrations"
)

// Upgrade migrates as if the installed views were another release's, and so were the rules of the named stages.
func (s *Stack) Upgrade(stages ...string) {
	s.Exec("UPDATE ledger.rules_version SET hash = 'earlier'")
	s.Exec("UPDATE cache.stage SET version = 'earlier' WHERE stage = ANY ($1)", stages)
	s.Must(migrations.Apply(s.Context(), s.URL(local.Owner)))
}
