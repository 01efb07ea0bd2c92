package ask_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/schema"
)

const halfSample = 5 * time.Second

// closely replays the first hour, sampled every 10 s.
func (p paper) closely(h *simulate.Host, withSensors bool, jobs ...simulate.PastJob) {
	for i := range jobs {
		jobs[i].From = jobs[i].From.Add(-halfSample) // so that it has as many samples as intervals
		jobs[i].To = jobs[i].To.Add(-halfSample)
	}
	h.Replay(simulate.Run{
		From: p.at(0), To: p.at(1).Add(-halfSample), Jobs: jobs, Closely: true, WithSensors: withSensors,
	})
}

const (
	jobsWattHours  = "SELECT job_id, round(1000 * energy_kwh::numeric, 1) FROM job_usage ORDER BY job_id"
	fleetWattHours = `SELECT round(1000 * sum(energy_kwh)), round(1000 * sum(unheld_energy_kwh)),
		abs(sum(energy_kwh - unheld_energy_kwh) - (SELECT sum(energy_kwh) FROM usage_daily)) < 1e-9
		FROM capacity_hourly`
)

// An MI300X draws 150 W when it is idle, and 750 W when it is busy.
func TestEnergyOnPaper(t *testing.T) {
	for _, withSensors := range []bool{false, true} {
		t.Run(fmt.Sprint("counter=", withSensors), func(t *testing.T) {
			p := newPaper(t)
			h := p.Host("a", simulate.MI300X)
			p.closely(h, withSensors,
				p.job("1", "ann", 0.25, 0.75, gpus(0, 1), gpus(0), 100, 1),
				p.job("2", "bob", 0.25, 0.75, gpus(2), gpus(2), 50, 1),
				p.job("3", "cy", 0.25, 0.75, gpus(2), gpus(2), 50, 1))
			p.send(h)

			p.Expect(jobsWattHours, "1|450.0", "2|187.5", "3|187.5")
			p.Expect(fleetWattHours, "1800|975|t")
			p.answers("usage per=user", "user_name kwh", "ann|0.5", "bob|0.2", "cy|0.2")
			p.answers("hours until="+p.monday.Format(time.DateOnly), "kwh unheld_kwh", "1.8|1.0")

			p.Exec("DELETE FROM ledger.samples")
			p.Upgrade("facts", "jobs", "hosts")
			p.Wait()
			p.Expect(fleetWattHours, "1800|975|t")
		})
	}
}

// Each of an MI250X's two cards draws 56 W when it is idle, and 280 W when it is busy. The first reports both.
func TestTheEnergyOfAnMI250XGoesToBothItsCards(t *testing.T) {
	p := newPaper(t)
	h := p.Host("a", simulate.MI250X)
	p.closely(h, true,
		p.job("1", "ann", 0.25, 0.75, gpus(0), nil, 0, 0),
		p.job("2", "bob", 0.25, 0.75, gpus(1), gpus(1), 100, 1),
		p.job("3", "cy", 0.25, 0.75, gpus(2), gpus(2), 100, 1))
	p.send(h)
	p.Expect(jobsWattHours, "1|28.0", "2|140.0", "3|140.0")
	p.Expect(fleetWattHours, "672|364|t")
}

func TestAnIdlePartitionIsNotCreditedWithItsNeighboursWork(t *testing.T) {
	p := newPaper(t)
	h := p.Host("a", simulate.MI300XCPX)
	p.closely(h, true,
		p.job("1", "ann", 0.25, 0.75, gpus(0, 1, 2, 3), gpus(0, 1, 2, 3), 100, 1),
		p.job("2", "bob", 0.25, 0.75, gpus(4, 5, 6, 7), gpus(4, 5, 6, 7), 0, 1))
	p.send(h)
	p.Expect("SELECT job_id, busy_hours, sampled_hours FROM job_usage ORDER BY job_id", "1|0.25|0.25", "2|0|0.25")
	p.Expect("SELECT DISTINCT job_id, busy_percent FROM job_load ORDER BY job_id", "1|100", "2|0")
	p.Expect(jobsWattHours, "1|187.5", "2|37.5")
	p.Expect("SELECT node_id, max(vram_bytes) >> 30 FROM node_samples WHERE node_id IN (9, 10) GROUP BY 1 ORDER BY 1",
		"9|1", "10|0")
}

// A collector sends a window of samples up to 30 s before the heartbeat that covers its end.
func TestSamplesThatComeBeforeTheirHeartbeatCountForTheJob(t *testing.T) {
	p := newPaper(t)
	h := p.Host("a", simulate.MI300X)
	job := p.job("1", "ann", 0, 0.5, gpus(0), gpus(0), 100, 1)
	job.From, job.To = job.From.Add(-halfSample), job.To.Add(-halfSample)
	h.Replay(simulate.Run{From: p.at(0), To: p.at(0.5).Add(-halfSample), Jobs: []simulate.PastJob{job}, Closely: true})
	h.Outbox = slices.DeleteFunc(h.Outbox, isHeartbeat)
	for _, until := range []float64{0.4, 0.5} {
		simulate.Report(h, schema.Facts, p.at(until), schema.Heartbeat{SinceNS: int64(h.Uptime(p.at(0)))})
		p.send(h)
	}
	p.Expect(jobsWattHours, "1|375.0")
}

// The samples then lie after the host's last heartbeat. Whether they were counted before must make no difference.
func TestAClockThatIsSetBackTakesItsSamplesOutAgain(t *testing.T) {
	hours := func(inTurn bool) []string {
		p := newPaper(t)
		h := p.Host("a", simulate.MI300X)
		h.Replay(simulate.Run{From: p.at(0.02), To: p.at(1.5), Closely: true})
		h.Outbox = slices.DeleteFunc(h.Outbox, isHeartbeat)
		beat := schema.Heartbeat{SinceNS: int64(h.Uptime(p.at(0)))}
		simulate.Report(h, schema.Facts, p.at(1.5), beat)
		if inTurn {
			p.send(h)
		}
		h.Epoch = h.Epoch.Add(-30 * time.Minute)
		simulate.Report(h, schema.Facts, p.at(1.01), beat)
		p.send(h)
		return p.Rows("SELECT hour, sampled_hours, energy_kwh FROM capacity_hourly WHERE present_hours > 0 ORDER BY 1")
	}
	if atOnce, inTurn := hours(false), hours(true); len(atOnce) != 2 || !slices.Equal(atOnce, inTurn) {
		t.Errorf("at once: %q\nin turn: %q", atOnce, inTurn)
	}
}

func isHeartbeat(m simulate.Message) bool { return strings.HasSuffix(m.Subject, "heartbeat") }

func TestSlowGPUsNeedsNoProbe(t *testing.T) {
	p := newPaper(t)
	h := p.Host("a", simulate.MI300X)
	run := simulate.Run{
		From: p.at(0), To: p.at(1), Closely: true, WithSensors: true,
		Throttles: []simulate.Throttle{
			{Card: 1, From: p.at(0), To: p.at(1), ByHeat: 60, MHz: 1400},
			{Card: 2, From: p.at(0), To: p.at(0.3), MHz: 1400},
		},
	}
	for i, from := range []float64{0.1, 0.4, 0.7} {
		all := simulate.Span(0, 4)
		run.Jobs = append(run.Jobs, p.job(fmt.Sprint(i), "ann", from, from+0.2, all, all, 100, 1))
	}
	h.Replay(run)
	p.send(h)
	p.Collect(h)
	p.answers("slow-gpus", "pci_address jobs slow_jobs times_as_long throttled_jobs", "0000:25:00.0|3|3|1.50|3")
}
