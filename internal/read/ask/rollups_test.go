package ask_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/schema"
)

const (
	fleetHours = `SELECT extract(epoch FROM hour - MONDAY)::integer / 3600, present_hours, granted_hours, touched_hours, busy_hours, no_data_hours
		FROM capacity_hourly WHERE hour < MONDAY + interval '4 hours' ORDER BY hour`
	userDays = `SELECT day - MONDAY, user_name, granted_hours, touched_hours, busy_hours, no_data_hours FROM usage_daily ORDER BY 1, 2`
	jobHours = `SELECT job_id, granted_hours, touched_hours, busy_hours, no_data_hours, peak_vram_bytes >> 30, busy_p50_percent, busy_p95_percent
		FROM job_usage ORDER BY 1`
)

// One host of eight cards is watched from Sunday 22:00 to Monday 01:00, and again from 02:00 to 04:00.
//
//	job 1, ann: 4 cards from 22:30 to 00:30, of which it uses 2 at 50%
//	job 2, bob: 2 cards from 23:00 to 03:00, through the outage, at 100%
//
// At 03:00 the host is repartitioned into 64.
//
//	job 3, ann: 4 partitions of one card from 03:00 to 04:00, of which it uses 2 at 100%
func sharedNode(p paper) *simulate.Host {
	h := p.Host("shared", simulate.MI300X)
	jobs := []simulate.PastJob{
		p.job("1", "ann", -1.5, 0.5, gpus(0, 1, 2, 3), gpus(0, 1), 50, 10),
		p.job("2", "bob", -1, 3, gpus(4, 5), gpus(4, 5), 100, 150),
	}
	p.replay(h, -2, 1, jobs...)
	p.replay(h, 2, 3, jobs...)
	h.Install(simulate.MI300XCPX)
	p.replay(h, 3, 4, p.job("3", "ann", 3, 4, gpus(0, 1, 2, 3), gpus(0, 1), 100, 20))
	return h
}

func expectSharedNode(p paper) {
	p.Helper()
	p.expect(fleetHours, "-2|8|2|1|0.5|0", "-1|8|6|4|3|0", "0|8|4|3|2.5|0", "1|0|0|0|NULL|8", "2|8|2|2|2|0", "3|8|0.5|0.25|0.25|0")
	p.expect(userDays, "-1|ann|6|3|1.5|0", "-1|bob|2|2|2|0", "0|ann|2.5|1.25|0.75|0", "0|bob|4|4|4|2")
	p.expect(jobHours, "1|8|4|2|0|10|50|50", "2|6|6|6|2|150|100|100", "3|0.5|0.25|0.25|0|20|100|100")
}

func TestHoursOnPaper(t *testing.T) {
	p := newPaper(t)
	p.send(sharedNode(p))
	expectSharedNode(p)
	// The host has been silent since, which is no data and not idleness.
	p.expect("SELECT DISTINCT present_hours, busy_hours, no_data_hours FROM capacity_hourly WHERE hour::date = MONDAY + 1", "0|NULL|8")

	// The rollups outlive the samples, also when new rules derive everything again.
	p.Exec("TRUNCATE ledger.samples")
	p.Exec("UPDATE cache.job_host SET granted = '{}'") // what an old rule got wrong
	p.Upgrade("facts", "jobs", "hosts")
	p.Wait()
	expectSharedNode(p)
}

func TestHoursDoNotDependOnTheOrderOfArrival(t *testing.T) {
	p := newPaper(t)
	h := sharedNode(p)
	messages := h.Outbox
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(messages), func(i, j int) { messages[i], messages[j] = messages[j], messages[i] })
	for some := range slices.Chunk(messages, 2) {
		h.Outbox = some
		p.send(h)
	}
	expectSharedNode(p)
}

func TestLateDataFillsAnOutage(t *testing.T) {
	p := newPaper(t)
	h := p.Host("late", simulate.MI210)
	both := []simulate.PastJob{p.job("1", "ann", 0, 3, gpus(0), gpus(0), 20, 1), p.job("2", "bob", 0, 3, gpus(0), gpus(0), 20, 2)}
	p.replay(h, 0, 1, both...)
	p.replay(h, 2, 3, both...)
	p.send(h)
	// A card that two jobs hold counts once for the fleet, and with all its load for each of them.
	p.expect(fleetHours, "0|8|1|1|0.4|0", "1|0|0|0|NULL|8", "2|8|1|1|0.4|0", "3|0|0|0|NULL|8")
	p.expect(userDays, "0|ann|2|2|0.8|1", "0|bob|2|2|0.8|1")

	p.replay(h, 1, 2, both...)
	p.send(h)
	p.expect(fleetHours, "0|8|1|1|0.4|0", "1|8|1|1|0.4|0", "2|8|1|1|0.4|0", "3|0|0|0|NULL|8")
	p.expect(jobHours, "1|3|3|1.2|0|1|43.75|43.75", "2|3|3|1.2|0|2|43.75|43.75")
}

func TestACollectorThatCannotListProcessesGivesNoData(t *testing.T) {
	p := newPaper(t)
	h := p.Host("blind", simulate.MI210)
	p.replay(h, 0, 2)
	p.send(h)
	for source, problem := range map[string]string{"processes": "permission denied", "samples": "timed out"} {
		simulate.Report(h, schema.Facts, p.at(1.25), schema.Failure{Source: source, SinceNS: int64(h.Uptime(p.at(0.5))), Error: problem, Over: true})
	}
	p.send(h)
	p.expect("SELECT present_hours, no_data_hours FROM capacity_hourly ORDER BY hour LIMIT 2", "4|4", "6|2")
}

// A collector sends many windows an hour, and each is added to the hour as it comes.
func TestWindowsOneByOneSumToTheSame(t *testing.T) {
	p := newPaper(t)
	h := p.Host("steady", simulate.MI210)
	h.Start(simulate.Process{Job: "1", Age: 20 * time.Minute, Granted: gpus(0, 1), Uses: gpus(0), Busy: 60})
	h.Recall()
	isWindow := func(m simulate.Message) bool { return strings.HasSuffix(m.Subject, ".samples") }
	windows := slices.DeleteFunc(slices.Clone(h.Outbox), func(m simulate.Message) bool { return !isWindow(m) })
	h.Outbox = slices.DeleteFunc(h.Outbox, isWindow)
	p.Collect(h)
	windows[1], windows[3] = windows[3], windows[1]
	for _, window := range windows {
		h.Outbox = []simulate.Message{window}
		p.send(h)
	}
	const sums = "SELECT hour, sampled, busy, histogram, peak_vram_bytes, windows FROM cache.hour ORDER BY hour, holder"
	p.Reader = p.Admin
	oneByOne := p.Rows(sums)
	p.Expect("SELECT abs(sampled_hours * 60 - 20) <= 1, busy_p95_percent, peak_vram_bytes >> 30 FROM job_usage", "t|62.5|1")
	p.Rows("INSERT INTO cache.mark (kind, host_key, during) SELECT 'samples', host_key, '(,)' FROM ledger.host")
	p.Wait()
	p.Expect(sums, oneByOne...)
}
