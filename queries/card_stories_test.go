package queries_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// A cardStory is the last 20 minutes of one host, which is sampled at every tenth second of them.
type cardStory struct {
	*simulate.Host
	run simulate.Run
}

const storySeconds = 1200

func newCardStory(s *stacktest.Stack, name string, model simulate.Model) *cardStory {
	h := s.Host(name, model)
	end := h.Epoch.Truncate(time.Second)
	return &cardStory{h, simulate.Run{From: end.Add(-storySeconds * time.Second), To: end, Closely: true}}
}

func (c *cardStory) at(second int) time.Time {
	return c.run.From.Add(time.Duration(second) * time.Second)
}

// job adds a rank of the job HOST-name, on a GPU of its own. The result is valid until the next call.
func (c *cardStory) job(name string, from, to, gpu int, gib float64) *simulate.PastJob {
	c.run.Jobs = append(c.run.Jobs, simulate.PastJob{
		ID: c.Name + "-" + name, User: "user1", From: c.at(from), To: c.at(to), Rank: gpu,
		Granted: []int{gpu}, Uses: []int{gpu}, VRAM: int64(gib * (1 << 30)),
	})
	return &c.run.Jobs[len(c.run.Jobs)-1]
}

func (c *cardStory) idle(from, to int) func(time.Time) int16 {
	return func(at time.Time) int16 {
		if at.Before(c.at(from)) || at.After(c.at(to)) {
			return 100
		}
		return 0
	}
}

func (c *cardStory) unowned(from, to, card int, gib int64) {
	c.run.Unowned = append(c.run.Unowned, simulate.UnownedVRAM{
		Card: card, From: c.at(from), To: c.at(to), Bytes: gib << 30,
	})
}

// errs has the counters of card 2 rise from 0 at second 200.
func (c *cardStory) errs(correctable, uncorrectable, deferred int64) {
	const card = 2
	c.run.Errors = append(c.run.Errors,
		simulate.PastErrors{At: c.run.From, Card: card, Deferred: new(int64(0))},
		simulate.PastErrors{
			At: c.at(200), Card: card, Correctable: correctable, Uncorrectable: uncorrectable, Deferred: &deferred,
		})
}

// restart ends the run, and begins the next on whatever hardware change leaves.
func (c *cardStory) restart(second int, change func()) {
	first := c.run
	first.To = c.at(second - 1)
	c.Replay(first)
	change()
	c.run.From = c.at(second)
	c.run.Errors = nil
	c.run.Jobs = nil
}

func (c *cardStory) dropLastCard() {
	c.Remove(fmt.Sprint("sys/class/kfd/kfd/topology/nodes/", c.GPUs[7]))
	c.Remove(simulate.CardDir(7))
}

// Each story lists its findings on cards: those of its jobs as NAME:CODE, and its host's as CODE.
var cardStories = []struct {
	name, raises, says string
	divided            bool
	play               func(*cardStory)
}{
	{
		name: "errors", raises: "HARDWARE_ERRORS a:HARDWARE_FAULT b:UNHEALTHY_HOST",
		says: "the card at 0000:45:00.0 (GPU node 4, rank 2) had 3 uncorrectable errors",
		play: func(c *cardStory) {
			c.job("before", 11, 99, 2, 8)
			c.job("a", 105, 305, 2, 8)
			c.job("b", 105, 305, 3, 8)
			c.errs(40, 3, 0)
		},
	},
	{
		name: "deferred", raises: "HARDWARE_ERRORS a:HARDWARE_FAULT",
		says: "0 uncorrectable, 7 deferred and 0 correctable",
		play: func(c *cardStory) {
			c.job("a", 105, 305, 2, 8)
			c.errs(0, 0, 7)
		},
	},
	{
		name: "corrected", raises: "HARDWARE_ERRORS a:UNHEALTHY_HOST", says: "sbatch --exclude=corrected",
		play: func(c *cardStory) {
			c.job("a", 105, 305, 2, 8)
			c.errs(40, 0, 0)
		},
	},
	{
		name: "read-late", raises: "HARDWARE_ERRORS a:HARDWARE_FAULT next:UNHEALTHY_HOST",
		says: "5 s after the job was last seen on it. scontrol update NodeName=read-late State=DRAIN",
		play: func(c *cardStory) {
			c.job("a", 105, 195, 2, 8)
			c.job("next", 197, 305, 2, 8)
			c.errs(0, 1, 0)
		},
	},
	{
		name: "first-counted", // An upgraded collector's first count of deferred errors is no rise.
		play: func(c *cardStory) {
			c.job("a", 105, 305, 2, 8)
			c.errs(0, 0, 7)
			c.run.Errors[0].Deferred = nil
		},
	},
	{
		name: "vanishes", raises: "GPU_MISSING a:HARDWARE_FAULT", says: "(GPU node 9, rank 7) vanished",
		play: func(c *cardStory) {
			c.job("a", 105, 195, 7, 8)
			c.job("other", 105, 195, 6, 8)
			c.restart(200, c.dropLastCard)
		},
	},
	{
		name: "vanished", raises: "GPU_MISSING later:UNHEALTHY_HOST",
		says: "had GPU_MISSING (the card at 0000:e5:00.0)",
		play: func(c *cardStory) {
			c.job("a", 105, 155, 7, 8)
			c.restart(200, c.dropLastCard)
			c.job("later", 15, 55, 1, 8)
		},
	},
	{
		name: "reloaded",
		play: func(c *cardStory) {
			c.job("a", 105, 195, 7, 8)
			c.restart(200, c.dropLastCard)
			c.restart(30, func() { c.Install(simulate.MI210) })
		},
	},
	{
		name: "hangs", raises: "a:STALLED",
		says: "GPU node 3 (rank 1) held the job's memory and did no work for 13 minutes",
		play: func(c *cardStory) {
			c.job("a", 15, 1105, 0, 8).Granted = []int{0, 1}
			hung := c.job("a", 15, 1105, 1, 8)
			hung.Granted = []int{0, 1}
			hung.Busy = c.idle(300, storySeconds)
		},
	},
	{
		name: "pauses", raises: "five:STALLED",
		play: func(c *cardStory) {
			c.job("five", 15, 1105, 0, 8).Busy = c.idle(300, 600)
			c.job("less", 15, 1105, 1, 8).Busy = c.idle(300, 590)
			c.job("context", 15, 1105, 2, 0.2).Busy = c.idle(0, storySeconds)
			c.job("now-and-then", 15, 1105, 3, 8).Busy = func(at time.Time) int16 {
				if at.Sub(c.run.From)%(4*time.Minute) == 0 {
					return 1
				}
				return 0
			}
			// Neither of these two was idle for long enough, though their GPU was.
			c.job("first", 15, 205, 4, 8).Busy = c.idle(0, storySeconds)
			c.job("second", 206, 405, 4, 8).Busy = c.idle(0, storySeconds)
		},
	},
	{
		name: "fills", raises: "a:VRAM_FULL",
		says: "GPU node 2 (rank 0) had 63.5 GiB of its 64.0 GiB in use 5 s before",
		play: func(c *cardStory) {
			c.job("a", 15, 105, 0, 63.5)
			c.job("server", 15, 105, 1, 0.95*64)
			c.job("running", 15, 2*storySeconds, 2, 63.5)
			c.job("next", 108, 205, 0, 8)
		},
	},
	{
		name: "left", raises: "STRANDED_VRAM b:DIRTY_AT_START c:DIRTY_AT_START d:DIRTY_AT_START other:UNHEALTHY_HOST",
		says: "held 40.0 GiB of VRAM that no process owned when the job started. It was left by job left-a.",
		play: func(c *cardStory) {
			c.job("a", 15, 113, 0, 40)
			c.unowned(113, storySeconds, 0, 40)
			c.job("b", 114, 135, 0, 1) // No sample shows the card without a process until after this one.
			c.job("c", 305, 325, 0, 1)
			c.job("d", 326, 345, 0, 1)
			c.job("other", 305, 325, 1, 1)
		},
	},
	{
		name: "unsampled", raises: "STRANDED_VRAM b:DIRTY_AT_START", says: "It was left by job unsampled-a.",
		play: func(c *cardStory) {
			c.job("a", 101, 107, 0, 2)
			c.unowned(107, storySeconds, 0, 2)
			c.job("b", 305, 325, 0, 1)
		},
	},
	{
		name: "freed",
		play: func(c *cardStory) {
			c.job("a", 15, 108, 0, 40)
			c.unowned(108, 112, 0, 40)
			c.job("b", 114, 135, 0, 40)
			// The driver holds this for the job, without counting it as the job's.
			c.job("uncounted", 15, 2*storySeconds, 1, 8)
			c.unowned(25, storySeconds, 1, 20)
		},
	},
	{
		name: "neighbour", divided: true,
		play: func(c *cardStory) {
			c.job("a", 15, 2*storySeconds, 0, 23.9)
			c.job("b", 105, 605, 1, 2).Busy = c.idle(0, 500)
		},
	},
	{
		name: "partition", divided: true, raises: "STRANDED_VRAM beside:UNHEALTHY_HOST same:DIRTY_AT_START",
		play: func(c *cardStory) {
			c.job("a", 15, 113, 0, 20)
			c.unowned(113, storySeconds, 0, 20)
			c.job("same", 305, 325, 0, 1)
			c.job("beside", 305, 325, 1, 1)
		},
	},
}

func cardStoryMessages(s *stacktest.Stack) (messages []simulate.Message) {
	for _, story := range cardStories {
		model := simulate.MI210
		if story.divided {
			model = simulate.MI300XCPX
		}
		c := newCardStory(s, story.name, model)
		story.play(c)
		c.Replay(c.run)
		s.Must(c.Err)
		messages = append(messages, c.Outbox...)
	}
	return messages
}

func expectCardStories(s *stacktest.Stack) {
	s.Helper()
	const findings = `(
		SELECT host, substr(job_id, length(host) + 2) || ':' || code AS name, evidence, fix
		FROM job_findings JOIN job_hosts USING (job_key, job_id)
		WHERE code IN ('HARDWARE_FAULT', 'STALLED', 'VRAM_FULL', 'UNHEALTHY_HOST', 'DIRTY_AT_START')
		UNION ALL SELECT host, code, evidence, fix FROM host_findings) f WHERE host = $1`

	s.Expect("SELECT script, error FROM refresh_failures")
	for _, story := range cardStories {
		got := strings.Join(s.Rows(`SELECT name COLLATE "C" FROM `+findings+" ORDER BY 1", story.name), " ")
		said := strings.Join(s.Rows("SELECT evidence || ' ' || fix FROM "+findings, story.name), "\n")
		if got != story.raises || !strings.Contains(said, story.says) {
			s.Errorf("%s raised %q, want %q with %q:\n%s", story.name, got, story.raises, story.says, said)
		}
	}
	s.Expect(`SELECT DISTINCT substring(evidence FROM 'left by job (.*)\.') FROM (
		SELECT evidence FROM job_findings WHERE job_id LIKE 'left-_' AND code = 'DIRTY_AT_START'
		UNION SELECT evidence FROM host_findings WHERE host = 'left') f`, "left-a")
	s.Expect("SELECT job_id, node_id, ended_at - started_at FROM job_stalls ORDER BY job_id",
		"hangs-a|3|00:13:20", "pauses-five|2|00:05:00")
}

func TestFindingsOnCardsAndTheirHealthyTwins(t *testing.T) {
	s := stacktest.New(t)
	s.Publish(cardStoryMessages(s)...)
	s.Wait()
	expectCardStories(s)

	// Retention drops the samples, and an upgrade then has every job judged again.
	const all = "SELECT job_id, code, evidence, fix FROM job_findings ORDER BY job_id, code"
	before := s.Rows(all)
	s.Exec(`TRUNCATE ledger.samples, cache.stall_cursor, cache.job_finding;
		INSERT INTO cache.stale_job (job_key, since) SELECT job_key, now() FROM cache.job ON CONFLICT DO NOTHING`)
	s.Wait()
	s.Expect(all, before...)
}

// One message of each host lands at a time, and is refreshed before the next.
func TestFindingsOnCardsDoNotDependOnTheOrderOfArrival(t *testing.T) {
	orders := map[string]func([]simulate.Message) []simulate.Message{
		"samples last, as they are taken": func(all []simulate.Message) []simulate.Message {
			isSamples := func(m simulate.Message) bool { return strings.HasSuffix(m.Subject, "samples") }
			isOther := func(m simulate.Message) bool { return !isSamples(m) }
			return append(slices.DeleteFunc(slices.Clone(all), isSamples), slices.DeleteFunc(all, isOther)...)
		},
		"as sent": func(all []simulate.Message) []simulate.Message { return all },
		"backwards": func(all []simulate.Message) []simulate.Message {
			slices.Reverse(all)
			return all
		},
	}
	for name, arrange := range orders {
		t.Run(name, func(t *testing.T) {
			s := stacktest.New(t)
			var rounds [][]simulate.Message
			sent := map[string]int{}
			for _, m := range arrange(cardStoryMessages(s)) {
				from, err := schema.ParseSubject(m.Subject)
				s.Must(err)
				if sent[from.Host] == len(rounds) {
					rounds = append(rounds, nil)
				}
				rounds[sent[from.Host]] = append(rounds[sent[from.Host]], m)
				sent[from.Host]++
			}

			for _, round := range rounds {
				s.Publish(round...)
				s.Wait()
			}
			expectCardStories(s)
		})
	}
}
