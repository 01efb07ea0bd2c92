package ingest_test

import (
	"strconv"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// Vacuum can take nothing back while a reader keeps a snapshot, so whatever the refresh writes to the catalog stays.
func TestTheCatalogDoesNotGrowWhileAReaderKeepsASnapshot(t *testing.T) {
	const rounds, bytesPerRound = 15, 50_000
	s := stacktest.New(t)
	h := s.Host("gpu1", simulate.MI210)
	runJob := func(id int) {
		h.Start(simulate.Process{Job: strconv.Itoa(id), Uses: []int{0}})
		s.Collect(h)
	}
	catalogSize := func() (size int64) {
		const query = `SELECT sum(pg_total_relation_size(oid)) FROM pg_class
			WHERE relkind = 'r' AND relnamespace = 'pg_catalog'::regnamespace`
		s.Must(s.Admin.QueryRow(t.Context(), query).Scan(&size))
		return size
	}

	runJob(1)
	leaveAfter(s, s.Connect(local.Reader), keepSnapshot)
	before := catalogSize()
	for round := range rounds {
		runJob(2 + round)
	}

	if grown := catalogSize() - before; grown > rounds*bytesPerRound {
		t.Errorf("%d rounds of the refresh grew the catalog by %d bytes", rounds, grown)
	}
}
