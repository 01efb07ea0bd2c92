package collector

import (
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/schema"
)

const (
	heartbeatScans = int64(schema.HeartbeatEvery / time.Second)
	// After a longer pause between scans, as in a suspend, processes may have come and gone unseen.
	longestPause = time.Minute
	// After a fact was dropped, a new run is tried at this period.
	retryScans = 10
)

// A run is a stretch in which every change is reported. Its heartbeats confirm that, so
// when a fact is lost they stop, and a new run sends the whole state as soon as there is room.
// A fact that is lost after the broker took it is noticed by an ingester, which asks for the new run.
type run struct {
	batch       schema.Batch  // of the current scan, less its Seq
	since       time.Duration // the uptime at its first scan
	heartbeatAt time.Duration // the uptime at the last heartbeat
	sent        map[schema.Lane]int64
	knownDrops  int64 // the spool's count of dropped facts at the start; any more end the run
	lost        error // why a message was last dropped
	spooling    outage.Log
}

// stamp sets the clocks of the scan's messages, and starts a run if one is due.
func (c *collector) stamp(s *scan, boot uuid.UUID) {
	r := &c.run
	_, dropped := c.spool.State()

	hasRebooted := boot != r.batch.BootID
	hasStalled := s.uptime-r.batch.Uptime > max(longestPause, 2*c.Interval)
	isRetryDue := s.number%retryScans == 0 || s.last
	canResume := dropped.Facts > r.knownDrops && isRetryDue && c.spool.HasRoomForFacts()
	_, s.isAskedFor = c.resends.Due(r.batch.RunID)
	s.fresh = s.number == 0 || hasRebooted || hasStalled || canResume || s.isAskedFor
	s.isRedated = !s.fresh && hasJumped(r.batch.Wall, s.wall)
	if s.isAskedFor {
		c.Logger.Warn("the ledger lacks some of this host's facts, so its whole state is sent again")
	}

	if s.fresh {
		*r = run{since: s.uptime, sent: map[schema.Lane]int64{}, knownDrops: dropped.Facts, spooling: r.spooling}
		r.batch.RunID = uuid.Must(uuid.NewV7())
		r.spooling.Logger = c.Logger
		r.spooling.Activity = "spool"
	}
	r.batch.BootID = boot
	r.batch.Uptime = s.uptime
	r.batch.Wall = s.wall
}

// hasJumped reports whether the wall clock was set between two readings. Round drops the monotonic clock.
func hasJumped(before, now time.Time) bool {
	return (now.Round(0).Sub(before.Round(0)) - now.Sub(before)).Abs() > longestPause
}

// sendHeartbeat sends one if it is due and the run is unbroken.
func (c *collector) sendHeartbeat(s *scan) {
	r := &c.run
	waiting, dropped := c.spool.State()
	// With slow or rare scans a heartbeat is also due by the clock, or the host would look silent.
	isLate := s.uptime-r.heartbeatAt > 2*schema.HeartbeatEvery
	isDue := s.every(heartbeatScans) || s.last || isLate
	if !isDue || dropped.Facts > r.knownDrops {
		return
	}

	heartbeat := schema.Heartbeat{
		SinceNS:       int64(min(r.since, s.uptime)),
		Version:       c.Version,
		SpoolBytes:    waiting,
		Tally:         &dropped.Tally,
		DroppedFacts:  dropped.Facts,
		DroppedDetail: dropped.Detail,
	}
	if emit(c, schema.Facts, heartbeat) {
		r.heartbeatAt = s.uptime
		r.spooling.Note(nil)
	}
}

// emit spools records, stamped with the current scan, and reports whether all were kept.
// What is not kept is counted. Only the scanning goroutine may call it.
func emit[T schema.Record](c *collector, lane schema.Lane, records ...T) (kept bool) {
	if len(records) == 0 {
		return true
	}

	batch := c.run.batch
	batch.Seq = c.run.sent[lane] + 1
	messages, lost := schema.Encode(batch, records, bus.MessageLimit(c.conn))
	if lost != nil {
		c.spool.Drop(lane)
		if lane == schema.Facts {
			c.run.knownDrops++ // it would not fit a new run either, and the heartbeats would never resume
		}
	}

	subject := schema.Subject{Lane: lane, Cluster: c.Cluster, Host: c.Host, Kind: records[0].Kind()}
	for _, message := range messages {
		c.run.sent[lane]++
		if err := c.spool.Put(subject, message); err != nil {
			lost = err
		}
	}
	if lost != nil {
		c.run.lost = lost
		c.run.spooling.Note(lost)
	}
	return lost == nil
}
