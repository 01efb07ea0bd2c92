package ingest_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// A story is the facts of one run, which a test publishes or withholds. Its sender answers no request.
type story struct {
	*simulate.Host
	since time.Time
}

func (s story) ago(minutes int) time.Time { return s.Epoch.Add(-time.Duration(minutes) * time.Minute) }

func (s story) take() simulate.Message {
	defer func() { s.Outbox = nil }()
	return s.Outbox[0]
}

func (s story) heartbeat(minutesAgo int) simulate.Message {
	simulate.Report(s.Host, schema.Facts, s.ago(minutesAgo), schema.Heartbeat{SinceNS: int64(s.Uptime(s.since))})
	return s.take()
}

func (s story) process(job string, minutesAgo int, hasEnded bool) simulate.Message {
	p := schema.Process{ProcessID: processID(job), Job: schema.Job{Scheduler: "slurm", JobID: job}}
	if hasEnded {
		p.EndedNS = new(int64(s.Uptime(s.ago(minutesAgo))))
	}
	simulate.Report(s.Host, schema.Facts, s.ago(minutesAgo), p)
	return s.take()
}

func TestHeartbeatsDoNotVouchAcrossAGap(t *testing.T) {
	s := stacktest.New(t)
	h := story{Host: s.Host("gpu1", simulate.MI210)}
	h.since = h.ago(60)
	h.Replay(simulate.Run{From: h.ago(70), To: h.since})
	s.Publish(h.Outbox...)
	h.Outbox = nil
	requests, err := s.NATS.SubscribeSync(bus.ResendSubject(simulate.Cluster, "gpu1"))
	s.Must(err)

	s.Publish(h.process("before", 50, false), h.heartbeat(40))
	lost := h.process("before", 30, true)
	s.Publish(h.heartbeat(20), h.process("after", 10, false), h.heartbeat(0))
	s.Wait()

	const (
		jobs = `SELECT job_id, state, round(extract(epoch FROM now() - last_seen_at) / 600) * 10 FROM jobs ORDER BY 1`
		// In tens of minutes: what is known of the host, and what is not.
		hours = `SELECT round(sum(present_hours) / 8 * 6), round(sum(no_data_hours) / 8 * 6) FROM capacity_hourly`
	)
	s.Expect(jobs, "after|running|0", "before|unknown|40")
	s.Expect(hours, "3|4")
	s.Expect("SELECT DISTINCT kind FROM job_gaps WHERE job_id = 'before'", "unwatched")
	s.Expect("SELECT state FROM gpu_occupancy UNION SELECT state FROM hosts", "unknown")
	s.Expect("SELECT code, evidence LIKE '%facts were lost%' FROM host_findings", "COLLECTOR_SILENT|t")

	message, err := requests.NextMsg(time.Minute)
	s.Must(err)
	var request bus.Resend
	s.Must(json.Unmarshal(message.Data, &request))
	s.Expect("SELECT run_id FROM collector_runs WHERE missing_messages = 1", request.RunID.String())

	// It turns up after all, as when it is replayed from the quarantine.
	s.Publish(lost)
	s.Wait()
	s.Expect(jobs, "after|running|0", "before|ended|30")
	s.Expect(hours, "7|0")
	s.Expect("SELECT state FROM hosts UNION ALL SELECT code FROM host_findings", "reporting")
}

func TestFactsThatOnlyOvertakeEachOtherCauseNoRequest(t *testing.T) {
	s := stacktest.Idle(t)
	s.Ingest(ingest.Config{})()
	began := time.Now()
	requests, err := s.NATS.SubscribeSync(bus.AnyResendSubject)
	s.Must(err)

	h := story{s.Host("gpu1", simulate.MI210), began}
	first, second := h.process("1", 0, false), h.heartbeat(0)
	s.Publish(second, first)
	s.Ingest(ingest.Config{})
	s.Wait()
	s.Expect("SELECT state FROM hosts", "reporting")

	// A real loss on another host is asked for later, so by then the first has been looked at.
	for _, name := range []string{"gpu2", "gpu3"} {
		lossy := story{s.Host(name, simulate.MI210), began}
		lossy.heartbeat(0)
		s.Publish(lossy.heartbeat(0))
		message, err := requests.NextMsg(time.Minute)
		s.Must(err)
		if message.Subject != bus.ResendSubject(simulate.Cluster, name) {
			t.Errorf("a request went to %s", message.Subject)
		}
	}
}
