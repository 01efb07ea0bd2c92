package queries_test

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// A beater sends the heartbeats of one run of a machine whose clock may be wrong.
type beater struct {
	*stacktest.Stack
	host  string
	ahead time.Duration
	batch schema.Batch
	since time.Time
}

func newBeater(s *stacktest.Stack, host string, ahead time.Duration) *beater {
	return &beater{s, host, ahead, schema.Batch{BootID: uuid.New(), RunID: uuid.New()}, time.Now().Add(-time.Hour)}
}

// beat publishes a heartbeat that was read at a true time.
func (b *beater) beat(at time.Time) {
	b.batch.Seq++
	b.batch.Uptime, b.batch.Wall = at.Sub(b.since), at.Add(b.ahead)
	payloads, err := schema.Encode(b.batch, []schema.Heartbeat{{}}, schema.MaxMessageBytes)
	b.Must(err)
	subject := schema.Subject{Lane: schema.Facts, Cluster: "lab", Host: b.host, Kind: "heartbeat"}
	b.Publish(simulate.Message{Subject: subject.String(), Payload: payloads[0]})
}

func TestWrongClocksAndTwinsHaveHealthyTwins(t *testing.T) {
	s := stacktest.New(t)
	beating := []*beater{
		newBeater(s, "ahead", 8*time.Hour),
		newBeater(s, "behind", -2*time.Hour),
		newBeater(s, "nearly-right", 20*time.Second),
		newBeater(s, "twin", 0),
		newBeater(s, "twin", 0),
	}
	lastBoot, nextBoot := newBeater(s, "rebooted", 0), newBeater(s, "rebooted", 0)
	lastBoot.since = lastBoot.since.Add(-time.Hour)
	spooled := newBeater(s, "catching-up", 0)

	for round := range 4 {
		for _, b := range beating {
			b.beat(time.Now())
		}
		// What waited in a spool arrives late too, and a boot's last heartbeats may come just before the next's.
		spooled.beat(time.Now().Add(time.Duration(round)*30*time.Second - 20*time.Minute))
		if round < 2 {
			lastBoot.beat(time.Now().Add(-61 * time.Minute))
		} else {
			nextBoot.beat(time.Now())
		}
		time.Sleep(1500 * time.Millisecond)
	}
	s.Wait()

	s.Expect(`SELECT host, state, code, substring(evidence, 'is \d\d:00:00 \w+|Two machines')
		FROM hosts LEFT JOIN host_findings USING (host) ORDER BY host`,
		"ahead|reporting|CLOCK_WRONG|is 08:00:00 ahead",
		"behind|reporting|CLOCK_WRONG|is 02:00:00 behind",
		"catching-up|silent|COLLECTOR_SILENT|NULL",
		"nearly-right|reporting|NULL|NULL",
		"rebooted|reporting|NULL|NULL",
		"twin|reporting|DUPLICATE_HOST|Two machines")
	s.Expect("SELECT count(*) FROM collector_runs WHERE last_heartbeat_at > now() + '1 minute'", "0")

	beating[0].ahead = 0
	beating[0].beat(time.Now())
	s.Wait()
	s.Expect("SELECT code FROM host_findings WHERE host = 'ahead'")
}

func TestJobsOnTwinsAreNeitherAccusedNorClean(t *testing.T) {
	s := stacktest.New(t)
	for _, job := range []string{"1", "2"} {
		h := s.Host("node", simulate.MI210)
		h.Write("proc/sys/kernel/random/boot_id", "%s\n", uuid.New())
		h.Start(simulate.Process{Job: job, User: "user" + job, Granted: []int{0}, Uses: []int{0}, Age: time.Hour})
		s.Watch(h, s.CollectorConfig(h))
	}
	s.Eventually("SELECT DISTINCT state, unknown_why FROM gpu_occupancy", "unknown|duplicate")
	s.Eventually("SELECT job_id FROM job_gaps WHERE kind = 'duplicate_host' ORDER BY 1", "1", "2")
	s.Eventually("SELECT code FROM job_findings WHERE code = 'FOREIGN_PROCESS'")
	s.Eventually("SELECT job_id, verdict FROM job_verdicts ORDER BY 1", "1|unknown", "2|unknown")
}

// The first reading of a topology dates it, and release 0.1 stored that as the host gave it.
func TestAClockThatWasAheadCostsNoHours(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("gpu1", simulate.MI210)
	began := h.Epoch.Add(-time.Hour)
	job := simulate.PastJob{ID: "1", From: began, To: began.Add(30 * time.Minute), Granted: []int{0}}
	h.Replay(simulate.Run{From: h.Epoch.Add(-2 * time.Hour), To: h.Epoch, Jobs: []simulate.PastJob{job}})
	s.Publish(h.Outbox...)
	s.Wait()

	s.Exec("UPDATE ledger.topology_reading SET read_at = read_at + interval '10 years'")
	s.Upgrade("facts")
	s.Wait()
	s.Expect("SELECT round(granted_hours::numeric, 1), (SELECT count(*) FROM fleet_gpus) FROM job_usage", "0.5|8")
}

func TestNoHostIsBlamedForThePipelinesOutage(t *testing.T) {
	s := stacktest.Idle(t)
	stop := s.Ingest(ingest.Config{})
	const states = "SELECT host, state, code FROM hosts LEFT JOIN host_findings USING (host) ORDER BY host"
	const health = "SELECT part, is_working FROM pipeline_health ORDER BY part"
	pass := func(minutes string) {
		s.Exec("UPDATE ledger.run SET read_at = read_at - $1::interval, received_at = received_at - $1", minutes)
		s.Exec(`UPDATE ledger.listening SET heard_until = heard_until - $1::interval,
			last_outage = (SELECT tstzrange(lower(last_outage) - $1, upper(last_outage) - $1)
				WHERE last_outage IS NOT NULL)`, minutes)
	}

	newBeater(s, "died-before", 0).beat(time.Now())
	s.Wait()
	s.Exec("UPDATE ledger.run SET read_at = read_at - interval '1 hour', received_at = received_at - interval '1 hour'")
	alive := newBeater(s, "alive", 0)
	alive.beat(time.Now())
	newBeater(s, "died-meanwhile", 0).beat(time.Now())
	s.Wait()
	s.Eventually(health, "broker|t", "ingester|t")

	stop()
	s.Expect(health, "broker|NULL", "ingester|f")
	pass("10 minutes")
	s.Expect(states, "alive|unknown|NULL", "died-before|silent|COLLECTOR_SILENT", "died-meanwhile|unknown|NULL")

	stop = s.Ingest(ingest.Config{})
	alive.beat(time.Now())
	s.Wait()
	s.Eventually(health, "broker|t", "ingester|t")
	s.Expect(states, "alive|reporting|NULL", "died-before|silent|COLLECTOR_SILENT", "died-meanwhile|unknown|NULL")

	stop()
	s.Exec(`UPDATE ledger.listening SET last_outage = tstzrange(lower(last_outage), now() - interval '4 minutes')`)
	s.Expect("SELECT host FROM host_findings ORDER BY host", "died-before", "died-meanwhile")
}
