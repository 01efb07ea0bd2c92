package faulttest

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

type reading[T any] struct {
	schema.Batch
	record T
}

// readings decodes the messages of one kind, oldest first.
func readings[T schema.Record](a audit, messages []*message) (all []reading[T]) {
	var zero T
	for _, m := range messages {
		if m.kind == zero.Kind() {
			batch, records, err := schema.Decode[T](m.payload)
			a.must(err)
			for _, record := range records {
				all = append(all, reading[T]{batch, record})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b reading[T]) int {
		return cmp.Or(
			cmp.Compare(a.Uptime, b.Uptime),
			slices.Compare(a.RunID[:], b.RunID[:]),
			cmp.Compare(a.Seq, b.Seq))
	})
	return all
}

// records compares each record of the messages that landed with what SQL returns.
func (a audit) records(landed []*message) {
	processes := map[string]string{}
	for _, r := range readings[schema.Process](a, landed) {
		p := r.record
		visible := p.Env["HIP_VISIBLE_DEVICES"] + "."
		processes[line(r.BootID, p.ProcessID)] = line(p.PID, p.JobID, visible, p.Used, p.EndedNS != nil)
	}
	a.same("processes", slices.Collect(maps.Values(processes)), a.rows(`
		SELECT pid, job_id, concat(env ->> 'HIP_VISIBLE_DEVICES', '.'), coalesce(used, '{}'), state = 'ended'
		FROM processes WHERE host = $1`))

	runs := map[string]string{}
	for _, r := range readings[schema.Heartbeat](a, landed) {
		runs[r.RunID.String()] = line(r.BootID, r.RunID, r.Wall.UnixMicro(), r.record.SpoolBytes)
	}
	a.same("runs", slices.Collect(maps.Values(runs)), a.rows(`
		SELECT boot_id::text, run_id::text, (extract(epoch FROM last_heartbeat_at) * 1e6)::bigint, spool_bytes
		FROM collector_runs WHERE host = $1`))

	var samples, errors, topologies, launches []string
	for _, r := range readings[schema.Samples](a, landed) {
		for _, card := range r.record.Cards {
			for i, ago := range r.record.AgoMS {
				sampledAt := r.Wall.Add(-time.Duration(ago) * time.Millisecond)
				samples = append(samples, line(sampledAt.UnixMicro(), card.VRAMBytes[i]))
			}
		}
	}
	a.same("samples", samples, a.rows(`
		SELECT (extract(epoch FROM sampled_at) * 1e6)::bigint, coalesce(vram_bytes, -1)
		FROM gpu_samples WHERE host = $1`))

	// The views fold repeats of these, which would hide a doubled one. So they are read from the tables.
	for _, r := range readings[schema.ErrorCounts](a, landed) {
		errors = append(errors, line(r.RunID, r.Seq, r.record.LocationID, r.record.Correctable))
	}
	a.same("error counts", errors, a.rows(`
		SELECT run_id::text, seq, location_id, correctable
		FROM ledger.error_counts JOIN ledger.host USING (host_key) WHERE host = $1`))
	for _, r := range readings[schema.Topology](a, landed) {
		topologies = append(topologies, line(r.RunID, r.Seq))
	}
	a.same("topology readings", topologies, a.rows(`
		SELECT run_id::text, seq
		FROM ledger.topology_reading JOIN ledger.host USING (host_key) WHERE host = $1`))

	for _, r := range readings[schema.Launches](a, landed) {
		for i, start := range r.record.StartNS {
			launches = append(launches, line(r.record.OriginNS+start, r.record.DurationNS[i]))
		}
	}
	a.same("launches", launches, a.rows(`SELECT start_ns, duration_ns FROM kernel_launches WHERE host = $1`))
}
