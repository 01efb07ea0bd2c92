package releasetest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// corrections lists the results that differ from a release's on purpose.
var corrections = []exception{
	{view: "job_findings", reason: "These findings are new.", where: `code IN (
		'HARDWARE_FAULT', 'JOB_FAILED', 'STALLED', 'VRAM_FULL', 'NEVER_STARTED', 'IDLE_RANKS', 'UNHEALTHY_HOST')`},
	{view: "job_findings", column: "fix", reason: "These fixes did not work when pasted.", where: `code IN (
		'GRANTED_IDLE', 'RANKS_SHARE_GPU', 'OUTSIDE_ALLOCATION', 'FOREIGN_PROCESS', 'DIRTY_AT_START', 'GPUS_HIDDEN',
		'MASKS_DISAGREE', 'GFX_OVERRIDE', 'MIXED_HARDWARE', 'NUMA_FAR', 'XGMI_SPLIT')`},
	{view: "job_findings", column: "evidence", where: "code = 'DIRTY_AT_START'", reason: "It names whose memory it was."},
	{view: "host_findings", column: "fix", where: "code = 'HARDWARE_ERRORS'", reason: "Deferred errors count too."},
	{view: "gpu_pace", column: "started_at", reason: "It stayed behind when the job's start moved."},
	{view: "node_samples", where: "true", reason: "It has every GPU, and a partition has its own memory."},
	{view: "capacity_hourly", column: "sampled_hours", where: lastHour, reason: waitsForHeartbeat},
	{view: "capacity_hourly", column: "busy_hours", where: lastHour, reason: waitsForHeartbeat},
}

const (
	lastHour          = "hour > (SELECT max(last_heartbeat_at) - interval '61 minutes' FROM hosts)"
	waitsForHeartbeat = "A sample counts only once a heartbeat has said who held its card."
)

// arrivalTimes lists what differs when the same messages reach a broker a second time.
var arrivalTimes = []exception{
	{view: "collector_runs", column: "received_at", reason: "It is the broker's time."},
	{view: "hosts", column: "lag", reason: "It ends at the broker's time."},
}

func TestTheDemosViewsGiveTheReleasesRows(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		old := newProgram(t, release)
		oldStack := startStack(old)
		messages := storeDemo(old)

		now := time.Now()
		db := connectToStack(old)
		views := publicViews(t, db)
		replayExceptions := slices.Concat(corrections, arrivalTimes)
		wantUpgraded := readViews(t, db, views, now, corrections)
		wantReplayed := readViews(t, db, views, now, replayExceptions)

		// History must be derived again even if no rule has changed since the release.
		_, err := db.Exec(t.Context(), forgetRules)
		must(t, err)
		oldStack.stop()

		t.Run("upgraded", func(t *testing.T) {
			upgraded := old.switchedTo(today(t))
			upgraded.T = t
			startStack(upgraded)
			upgraded.wait()

			got := readViews(t, connectToStack(upgraded), views, now, corrections)
			expectSameRows(t, views, wantUpgraded, got)
		})

		// An upgrade keeps the old answers, which would hide a stage that derives nothing. An empty database does not.
		t.Run("replayed", func(t *testing.T) {
			s := stacktest.New(t)
			s.Publish(messages...)
			newProgram(t, today(t)).connectedTo(s).wait()

			got := readViews(t, s.Admin, views, now, replayExceptions)
			expectSameRows(t, views, wantReplayed, got)
		})
	})
}

func startStack(p program) daemon {
	up := p.start("up")
	up.await("it is up", func() bool {
		_, err := local.Find(p.data)
		return err == nil
	})
	return up
}

// storeDemo sends the demo's fleet to the program's running stack, and returns the messages that it took.
func storeDemo(p program) []simulate.Message {
	stack, err := local.Find(p.data)
	must(p.T, err)
	conn, err := bus.Connect(bus.Access{URL: stack.NATSURL()})
	must(p.T, err)
	defer conn.Close()

	traffic := make(chan *nats.Msg, 1<<20)
	subscription, err := conn.ChanSubscribe(schema.Subject{}.Pattern(), traffic)
	must(p.T, err)
	must(p.T, conn.Flush())

	fleet := p.start("simulate")
	fleet.await("it reports", func() bool { return strings.Contains(fleet.output(), "The fleet reports") })
	fleet.stop()
	p.wait()
	must(p.T, conn.Flush())
	must(p.T, subscription.Unsubscribe())

	var messages []simulate.Message
	for len(traffic) > 0 {
		message := <-traffic
		messages = append(messages, simulate.Message{Subject: message.Subject, Payload: message.Data})
	}
	return messages
}

func connectToStack(p program) *pgx.Conn {
	stack, err := local.Find(p.data)
	must(p.T, err)
	db, err := pgx.Connect(p.Context(), stack.DatabaseURL(local.Superuser))
	must(p.T, err)
	p.Cleanup(func() { _ = db.Close(p.Context()) })
	return db
}

// forgetRules makes the installed rules look like earlier ones. Release 0.1 has no versions of stages.
const forgetRules = `UPDATE ledger.rules_version SET hash = 'earlier';
	DO $$ BEGIN DELETE FROM cache.stage; EXCEPTION WHEN undefined_table THEN NULL; END $$`
