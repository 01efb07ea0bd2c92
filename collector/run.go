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
	retryScans   = 10
)

// A run is a stretch in which every change is reported. Its heartbeats vouch for that, so
// when a fact is lost they stop, and a new run sends the whole state as soon as there is room.
type run struct {
	batch    schema.Batch // of the current scan, less its Seq
	since    time.Duration
	beatAt   time.Duration // the uptime at the last heartbeat
	sent     map[schema.Lane]int64
	vouched  int64 // the spool's count of dropped facts; any more end the run
	lost     error // why a message was last dropped
	spooling outage.Log
}

// stamp sets the clocks of the scan's messages, and starts a run if one is due.
func (c *collector) stamp(s *scan, boot uuid.UUID) {
	r := &c.run
	_, dropped := c.spool.State()
	s.fresh = s.number == 0 || boot != r.batch.BootID || s.uptime-r.batch.Uptime > max(longestPause, 2*c.Interval) ||
		dropped.Facts > r.vouched && c.spool.HasRoomForFacts() && (s.number%retryScans == 0 || s.last)
	if s.fresh {
		*r = run{since: s.uptime, sent: map[schema.Lane]int64{}, vouched: dropped.Facts, spooling: r.spooling}
		r.batch.RunID, r.spooling.Logger, r.spooling.Activity = uuid.Must(uuid.NewV7()), c.Logger, "spool"
	}
	r.batch.BootID, r.batch.Uptime, r.batch.Wall = boot, s.uptime, s.wall
}

// beat sends a heartbeat if one is due and the run is unbroken.
func (c *collector) beat(s *scan) {
	r := &c.run
	waiting, dropped := c.spool.State()
	// With slow or rare scans the clock comes first, or the host would pass for silent.
	due := s.every(heartbeatScans) || s.last || s.uptime-r.beatAt > 2*schema.HeartbeatEvery
	if !due || dropped.Facts > r.vouched {
		return
	}
	if emit(c, schema.Facts, schema.Heartbeat{
		SinceNS: int64(min(r.since, s.uptime)), Version: c.Version, SpoolBytes: waiting,
		Tally: &dropped.Tally, DroppedFacts: dropped.Facts, DroppedDetail: dropped.Detail,
	}) {
		r.beatAt = s.uptime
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
			c.run.vouched++ // it would not fit a new run either, and the heartbeats would never resume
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
