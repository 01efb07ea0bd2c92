package queries_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

func TestABlindCollectorIsAFindingAndStrandsNoMemory(t *testing.T) {
	s := stacktest.New(t)
	blind, seeing := newCardStory(s, "blind", simulate.MI210), newCardStory(s, "seeing", simulate.MI210)
	for _, c := range []*cardStory{blind, seeing} {
		c.unowned(100, storySeconds, 0, 40)
		c.Replay(c.run)
		c.SetLoad(0, 0, 40<<30)
	}
	blind.Blind()

	s.Collect(blind.Host, seeing.Host)
	s.Expect("SELECT host, code FROM host_findings ORDER BY host", "blind|COLLECTOR_BLIND", "seeing|STRANDED_VRAM")
	s.Expect("SELECT evidence ~ 'Who left it is not known' FROM host_findings WHERE host = 'seeing'", "t")

	blind.Remove("sys/class/kfd/kfd/proc")
	blind.SetLoad(0, 0, 0)
	seeing.SetLoad(0, 0, 0)
	s.Collect(blind.Host, seeing.Host)
	s.Expect("SELECT host, code FROM host_findings")
}

func TestSamplesOlderThanAnyReadingOfTheirTopologyAreSearched(t *testing.T) {
	s := stacktest.New(t)
	c := newCardStory(s, "host", simulate.MI210)
	c.unowned(100, 400, 0, 40)
	c.Replay(c.run)
	c.Outbox = slices.DeleteFunc(c.Outbox, func(m simulate.Message) bool {
		return !strings.HasSuffix(m.Subject, "samples")
	})
	s.Must(c.Publish(t.Context(), s.NATS))
	s.Wait()

	topology, agents, err := collector.Describe(collector.Config{Root: c.Root, Host: c.Name})
	s.Must(err)
	simulate.Report(c.Host, schema.Facts, c.run.To, agents...)
	simulate.Report(c.Host, schema.Facts, c.run.To, topology)
	s.Must(c.Publish(t.Context(), s.NATS))
	s.Wait()

	var gib int
	const stranded = "SELECT first_bytes >> 30 FROM cache.stranded"
	s.Must(s.Connect(local.Superuser).QueryRow(t.Context(), stranded).Scan(&gib))
	if gib != 40 {
		t.Errorf("%d GiB were stranded, want 40", gib)
	}
}

func TestDeferredErrorsAreUnknownUnlessTheDriverCountsThem(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("host", simulate.MI300X)
	h.Write(simulate.CardDir(0)+"/ras/gfx_err_count", "ue: 0\nce: 0\n")
	h.Write(simulate.CardDir(0)+"/ras/umc_err_count", "ue: 0\nce: 0\nde: 1\n")
	h.Write(simulate.CardDir(0)+"/ras/aca_sdma", "ue: 0\nce: 0\nde: 2\n")
	h.Write(simulate.CardDir(1)+"/ras/umc_err_count", "ue: 0\nce: 0\nde: many\n")
	s.Collect(h)
	h.Write(simulate.CardDir(0)+"/ras/umc_err_count", "ue: 0\nce: 0\nde: 5\n")
	s.Collect(h)

	s.Expect("SELECT pci_address, deferred, new_deferred FROM gpu_errors ORDER BY pci_address, seen_at LIMIT 3",
		"0000:05:00.0|3|NULL", "0000:05:00.0|7|4", "0000:45:00.0|NULL|NULL")
	s.Expect("SELECT code, severity FROM host_findings", "HARDWARE_ERRORS|error")
}

func TestErrorsFromBeforeAJobAreNotItsFault(t *testing.T) {
	s := stacktest.New(t)
	c := newCardStory(s, "host", simulate.MI210)
	c.job("throughout", 15, 2*storySeconds, 0, 8)
	c.job("began-unwatched", 305, 2*storySeconds, 1, 8)

	// The counters of both cards rise while the collector is down.
	first, second := c.run, c.run
	first.To = c.at(200)
	second.From = c.at(400)
	for card := range 2 {
		first.Errors = append(first.Errors, simulate.PastErrors{At: first.From, Card: card})
		second.Errors = append(second.Errors, simulate.PastErrors{At: second.From, Card: card, Uncorrectable: 1})
	}
	c.Replay(first)
	c.Replay(second)
	s.Publish(c.Outbox...)
	s.Wait()
	s.Expect("SELECT job_id FROM job_findings WHERE code = 'HARDWARE_FAULT'", "host-throughout")
}

func TestAJobThatSucceededMayFillItsGPU(t *testing.T) {
	s := stacktest.New(t)
	c := newCardStory(s, "host", simulate.MI210)
	for gpu, state := range []string{"COMPLETED", "FAILED"} {
		job := c.job(state, 15, 105, gpu, 63.5)
		simulate.Report(c.Host, schema.Import, c.run.To, schema.Accounting{
			Job:   schema.Job{Scheduler: "slurm", JobID: job.ID},
			State: &state, SubmittedAt: job.From, StartedAt: &job.From, EndedAt: &job.To,
		})
	}
	c.Replay(c.run)
	s.Publish(c.Outbox...)
	s.Wait()
	s.Expect("SELECT job_id FROM job_findings WHERE code = 'VRAM_FULL'", "host-FAILED")
}

func TestOddFirmwareMakesAHostUnhealthy(t *testing.T) {
	s := stacktest.New(t)
	older := simulate.MI210
	older.Firmware--
	for name, model := range map[string]simulate.Model{"a": simulate.MI210, "b": simulate.MI210, "odd": older} {
		c := newCardStory(s, name, model)
		c.job("1", 15, 105, 0, 8)
		c.Replay(c.run)
		s.Publish(c.Outbox...)
	}
	s.Wait()
	s.Expect("SELECT job_id, evidence FROM job_findings", "odd-1|While the job ran, odd had FIRMWARE_DRIFT.")
}

// The search takes two days of a host in a turn.
func TestAStallOfDaysIsOneStretch(t *testing.T) {
	s := stacktest.New(t)
	c := newCardStory(s, "host", simulate.MI210)
	c.run.From = c.run.To.Add(-50 * time.Hour)
	c.job("a", 15, 50*3600-15, 0, 8).Busy = func(time.Time) int16 { return 0 }
	c.Replay(c.run)
	s.Publish(c.Outbox...)
	s.Wait()
	s.Expect("SELECT extract(epoch FROM ended_at - started_at)::integer FROM job_stalls", "179960")
}
