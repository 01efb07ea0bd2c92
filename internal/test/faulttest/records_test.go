package faulttest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

type reading[T any] struct {
	schema.Batch
	record      T
	publishedAt time.Time
}

// readings decodes the messages of one kind, oldest first.
func readings[T schema.Record](a audit, messages []*message) (all []reading[T]) {
	var zero T
	for _, m := range messages {
		if m.kind == zero.Kind() {
			batch, records, err := schema.Decode[T](m.payload)
			a.must(err)
			for _, record := range records {
				all = append(all, reading[T]{batch, record, m.publishedAt})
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

	a.runs(landed)

	var samples, errors, topologies, launches []string
	var trueTimes []int64
	for _, r := range readings[schema.Samples](a, landed) {
		for _, card := range r.record.Cards {
			for i, ago := range r.record.AgoMS {
				sampledAt := r.Wall.Add(-time.Duration(ago) * time.Millisecond)
				samples = append(samples, line(card.VRAMBytes[i]))
				if r.Wall.Sub(r.publishedAt) < time.Minute { // a later one gives way to the broker's
					trueTimes = append(trueTimes, sampledAt.UnixMicro())
				}
			}
		}
	}
	a.same("samples", samples, a.rows(`
		SELECT coalesce(vram_bytes, -1) FROM gpu_samples WHERE host = $1 AND sampled_at < now()`))
	stored := map[string]bool{}
	const times = "SELECT (extract(epoch FROM sampled_at) * 1e6)::bigint FROM gpu_samples WHERE host = $1"
	for _, at := range a.rows(times) {
		stored[at] = true
	}
	if wrong := slices.DeleteFunc(trueTimes, func(at int64) bool { return stored[line(at)] }); len(wrong) > 0 {
		a.Errorf("%s: %d samples are not at their times, such as %d", a.name, len(wrong), wrong[0])
	}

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

// runs checks each run's last heartbeat, and that none vouches for the time after a fact that is missing.
func (a audit) runs(landed []*message) {
	hasLanded := map[messageID]bool{}
	for _, m := range landed {
		hasLanded[m.messageID] = true
	}

	latest := map[string]reading[schema.Heartbeat]{}
	wholeUntil := map[string]int64{} // an uptime
	wholeCount := map[string]int64{} // of facts
	for _, r := range readings[schema.Heartbeat](a, landed) {
		run := r.RunID.String()
		latest[run] = r
		for hasLanded[messageID{string(schema.Facts), run, line(wholeCount[run] + 1)}] {
			wholeCount[run]++
		}
		wholeUntil[run] = max(wholeUntil[run], r.record.SinceNS)
		if r.Seq <= wholeCount[run] {
			wholeUntil[run] = int64(r.Uptime)
		}
	}

	var want []string
	for run, r := range latest {
		isWhole := r.Seq <= wholeCount[run]
		want = append(want, line(r.BootID, run, r.Wall.UnixMicro(), r.record.SpoolBytes, isWhole))
		if !isWhole {
			a.totals["runs with a gap"]++
		}
	}
	a.same("runs", want, a.rows(`
		SELECT boot_id::text, run_id::text, (extract(epoch FROM received_at - lag) * 1e6)::bigint, spool_bytes,
			missing_seq = 0
		FROM rules.run JOIN ledger.host USING (host_key) WHERE host = $1`))

	for _, row := range a.rows("SELECT run_id::text, uptime_ns FROM rules.run JOIN ledger.host USING (host_key) " +
		"WHERE host = $1") {
		var run string
		var vouchedUntil int64
		_, err := fmt.Sscan(row, &run, &vouchedUntil)
		a.must(err)
		if vouchedUntil > wholeUntil[run] {
			a.Errorf("%s: run %s is whole until %d, and vouches until %d", a.name, run, wholeUntil[run], vouchedUntil)
		}
	}
}
