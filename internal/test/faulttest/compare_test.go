package faulttest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/read/status"
	"github.com/gpuledger/gpuledger/schema"
)

// rest stops the work and the collectors, and returns when all that they sent is in the views.
func (w *world) rest() {
	for _, h := range w.hosts {
		h.with(func() {
			h.resting = true
			w.must(h.tree.Err)
		})
	}
	w.awaitRecovery()
	for _, h := range w.living() {
		w.await("an empty spool", func() bool {
			return len(spooled(h.spool, schema.Facts))+len(spooled(h.spool, schema.Detail)) == 0
		})
	}
	w.awaitRecovery()
	for _, h := range w.living() {
		h.collector.stop(syscall.SIGTERM)
	}
	db, err := w.connect(local.Superuser)
	w.must(err)
	defer db.Close(w.Context())
	w.awaitViews("the views", w.nats, db)
}

func (w *world) resume() {
	for _, h := range w.living() {
		h.collector.start()
		h.with(func() { h.resting = false })
	}
	w.awaitRecovery()
}

// compare holds SQL against what was done and seen.
func (w *world) compare() {
	db, err := w.connect(local.Superuser)
	w.must(err)
	defer db.Close(w.Context())

	a := audit{world: w, db: db, totals: map[string]int{}}
	a.same("quarantine", nil, a.rows(`SELECT reason FROM quarantine WHERE subject NOT LIKE '%`+poisoner+`%'
		UNION ALL SELECT error FROM refresh_failures
		UNION ALL SELECT evidence FROM host_findings WHERE code = 'DUPLICATE_HOST'`))
	// The living come first. Their collectors have just been stopped, and three minutes on they are rightly silent.
	dead := slices.DeleteFunc(slices.Clone(w.hosts), func(h *host) bool { return h.diedAt.IsZero() })
	for _, a.host = range slices.Concat(w.living(), dead) {
		a.witness.with(func() {
			landed, lost := a.messages()
			a.records(landed)
			a.jobStates()
			a.launchesOnce(lost)
		})
	}
	w.Logf("compared %v", a.totals)
	w.keepDatabaseIfFailed()
}

// awaitViews waits for as long as the refresh gets on, since the history to derive grows with the soak.
func (w *world) awaitViews(what string, conn *nats.Conn, db *pgx.Conn) {
	const progress = "SELECT items, concat(items, oldest_at, old_rules_before) FROM refresh_backlog"
	for items, state := 1, ""; items > 0 && !w.Failed(); {
		before := state
		w.await(what, func() bool {
			w.must(db.QueryRow(w.Context(), progress).Scan(&items, &state))
			return state != before
		})
	}

	w.await(what, func() bool {
		ctx, cancel := context.WithTimeout(w.Context(), hangLimit)
		defer cancel()
		return status.Wait(ctx, conn, db) == nil
	})
}

// An audit is of one host.
type audit struct {
	*world
	*host
	db     *pgx.Conn
	totals map[string]int
}

// rows runs a query, in which $1 is the host. A row is its values with spaces between.
func (a audit) rows(sql string) []string {
	var args []any
	if strings.Contains(sql, "$1") {
		args = []any{a.name}
	}
	rows, _ := a.db.Query(a.Context(), sql, args...)
	lines, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		values, err := row.Values()
		return line(values...), err
	})
	a.must(err)
	return lines
}

func line(values ...any) string { return strings.TrimSpace(fmt.Sprintln(values...)) }

// same compares two bags of rows.
func (a audit) same(what string, want, got []string) {
	a.totals[what] += len(want)
	surplus := map[string]int{}
	for _, row := range got {
		surplus[row]++
	}
	for _, row := range want {
		surplus[row]--
	}
	maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
	for _, row := range slices.Sorted(maps.Keys(surplus))[:min(len(surplus), 5)] {
		a.Errorf("%s: SQL has %+d of %q (%d rows differ)", what, surplus[row], row, len(surplus))
	}
}

// mayBeLost reports whether a message was in the broker or in Postgres when that lost its data.
func (w *world) mayBeLost(m *message) bool {
	return !m.acknowledgedAt.IsZero() && slices.ContainsFunc(w.losses, func(loss period) bool {
		return m.acknowledgedAt.After(loss.from) && m.publishedAt.Before(loss.to)
	})
}

// messages checks that all that was acknowledged has landed, and that all that is missing was counted.
// The exceptions are the faults that destroy data. It returns how many messages can be missing in each lane.
func (a audit) messages() (landed []*message, lost map[schema.Lane]int) {
	lost = maps.Clone(a.wiped)
	inLedger := map[string]bool{}
	for _, id := range a.rows(`SELECT lane, run_id::text, generate_series(lower(r), upper(r) - 1)
		FROM ledger.delivery JOIN ledger.host USING (host_key), unnest(landed) r WHERE host = $1`) {
		inLedger[id] = true
	}
	highest := map[messageID]int{}
	missing := map[schema.Lane]int{}
	for id, m := range a.witness.messages {
		var seq int
		_, _ = fmt.Sscan(id.seq, &seq)
		run := messageID{lane: id.lane, run: id.run}
		highest[run] = max(seq, highest[run])
		if inLedger[line(id.lane, id.run, id.seq)] {
			landed = append(landed, m)
			missing[schema.Lane(id.lane)]--
		} else if a.mayBeLost(m) {
			lost[schema.Lane(id.lane)]++
			a.totals["destroyed"]++
		} else if !m.acknowledgedAt.IsZero() {
			a.Errorf("%s: the %s message %v of %s was acknowledged, and is lost",
				a.name, m.kind, id, m.readAt.Format(time.StampMilli))
		}
	}
	a.totals["messages"] += len(landed)
	if len(landed) != len(inLedger) {
		a.Errorf("%s: %d messages landed, of which only %d were seen", a.name, len(inLedger), len(landed))
	}
	for id, seq := range highest {
		missing[schema.Lane(id.lane)] += seq
	}
	dropped := a.tally()
	for lane, count := range dropped {
		a.totals["missing "+string(lane)] += missing[lane]
		a.totals["counted as dropped "+string(lane)] += count
		lost[lane] += count
		if waiting := len(spooled(a.spool, lane)); missing[lane] > lost[lane]+waiting {
			a.Errorf("%s: %d %s messages are missing, but %d were counted or destroyed and %d wait in the spool",
				a.name, missing[lane], lane, lost[lane], waiting)
		}
	}
	if a.diedAt.IsZero() && len(a.wiped) == 0 {
		want := line(dropped[schema.Facts], dropped[schema.Detail])
		a.same("counts of drops", []string{want, want}, a.rows(`
			SELECT dropped_facts, dropped_detail FROM hosts WHERE host = $1
			UNION ALL
			SELECT sum(dropped_facts)::bigint, sum(dropped_detail)::bigint FROM collector_runs WHERE host = $1`))
	}
	return landed, lost
}

// jobStates holds the views against the jobs that the test started.
func (a audit) jobStates() {
	var running, sound []string
	known := a.rows(`SELECT job_id FROM processes WHERE host = $1
		AND NOT (state = 'ended' AND (accessible IS NULL OR env IS NULL)) -- It may end while it is first read.`)
	for _, j := range a.jobs {
		if slices.Contains(a.running, j) && a.diedAt.IsZero() {
			running = append(running, j.id)
		}
		// One that came and went unseen is not known.
		if slices.Contains(known, j.id) {
			node := a.tree.GPUs[j.gpu]
			sound = append(sound, line(j.id, node, node))
		}
	}
	a.totals["jobs started"] += len(a.jobs)
	a.same("jobs", sound, a.rows(`SELECT job_id, node_id, (SELECT granted[1] FROM job_hosts WHERE job_key = v.job_key)
		FROM process_visibility v WHERE host = $1 AND hip_index = 0 AND job_id ~ '^\d+$'`))
	if !a.diedAt.IsZero() { // three minutes pass, if they have not yet
		_, err := a.db.Exec(a.Context(), `UPDATE ledger.run r SET received_at = received_at - $2::interval
			FROM ledger.host h WHERE h.host_key = r.host_key AND host = $1`,
			a.name, max(0, 3*time.Minute+10*time.Second-time.Since(a.diedAt)))
		a.must(err)
	}
	a.same("running jobs", running, a.rows(`SELECT job_id FROM jobs
		WHERE $1 = ANY (hosts) AND scheduler = 'slurm' AND state = 'running'`))

	state := "reporting"
	if !a.diedAt.IsZero() {
		state = "silent"
	}
	a.same("hosts", []string{line(state, 8, 1)}, a.rows(`
		SELECT state, cards, (SELECT count(DISTINCT topology_key) FROM agent_history WHERE host = $1)
		FROM hosts WHERE host = $1`))
}

// launchesOnce holds the view against the launches that the test made.
func (a audit) launchesOnce(dropped map[schema.Lane]int) {
	stored := a.rows(`SELECT duration_ns, count(*), count(DISTINCT start_ns - queued_ns)
		FROM kernel_launches WHERE host = $1 GROUP BY duration_ns`)
	var want []string
	missing := -len(spooled(a.spool, schema.Detail))
	for duration, acknowledged := range a.launches {
		if slices.ContainsFunc(stored, func(row string) bool { return strings.HasPrefix(row, line(duration)+" ") }) {
			want = append(want, line(duration, launchesAtOnce, launchesAtOnce))
		} else if acknowledged {
			missing++
		}
	}
	a.same("probed programs", want, stored)
	if missing > dropped[schema.Detail] {
		a.Errorf("%s: the launches of %d programs are missing, and only %d messages were counted as dropped",
			a.name, missing, dropped[schema.Detail])
	}
}
