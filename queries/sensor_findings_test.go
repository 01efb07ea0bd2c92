package queries_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// wide adds a job on the first four cards.
func (c *cardStory) wide() {
	for gpu := range 4 {
		c.job("a", 105, 1105, gpu, 8).Granted = simulate.Span(0, 3)
	}
}

func (c *cardStory) throttle(from, to int, how simulate.Throttle, cards ...int) {
	for _, card := range cards {
		how.Card, how.From, how.To = card, c.at(from), c.at(to)
		c.run.Throttles = append(c.run.Throttles, how)
	}
}

var (
	hot    = simulate.Throttle{ByHeat: 80, MHz: 2000}
	capped = simulate.Throttle{ByPower: 90, MHz: 1950}
	slow   = simulate.Throttle{MHz: 1500}
)

// Each story lists its jobs' findings as NAME:CODE:SEVERITY:CAUSE, and its host's as CODE:SEVERITY.
var sensorStories = []struct {
	name, raises, says string
	divided            bool
	play               func(*cardStory)
}{
	{name: "healthy", play: func(c *cardStory) { c.wide() }},
	{
		name: "hot", raises: "a:THROTTLED:warning:hardware",
		says: "the card at 0000:45:00.0 was held back by heat for 40% of its busy time",
		play: func(c *cardStory) {
			c.wide()
			c.throttle(605, 1105, hot, 2)
		},
	},
	{
		name: "hot-for-a-moment",
		play: func(c *cardStory) {
			c.wide()
			c.throttle(605, 705, hot, 2)
		},
	},
	{
		name: "all-hot", raises: "a:THROTTLED:warning:hardware", says: "3 more cards had trouble too",
		play: func(c *cardStory) {
			c.wide()
			c.throttle(0, 1200, hot, 0, 1, 2, 3)
		},
	},
	{
		name: "one-capped", raises: "a:THROTTLED:warning:hardware", says: "by its power limit for 90%",
		play: func(c *cardStory) {
			c.wide()
			c.throttle(0, 1200, capped, 1)
		},
	},
	{
		name: "all-capped", raises: "a:THROTTLED:advice:hardware", says: "as is usual under a heavy load",
		play: func(c *cardStory) {
			c.wide()
			c.throttle(0, 1200, capped, 0, 1, 2, 3)
		},
	},
	{
		name: "slow", raises: "a:THROTTLED:warning:hardware", says: "29% below the job's other cards",
		play: func(c *cardStory) {
			c.wide()
			c.throttle(0, 1200, slow, 3)
		},
	},
	{
		name: "other-work", // Another job's clock is no measure.
		play: func(c *cardStory) {
			c.wide()
			c.job("b", 105, 1105, 5, 8)
			c.throttle(0, 1200, slow, 5)
		},
	},
	{
		name: "straggler", raises: "a:STRAGGLER:warning:hardware a:THROTTLED:warning:hardware",
		says: "timed launches). Its card was held back by heat for 80%",
		play: func(c *cardStory) {
			c.wide()
			for i := range c.run.Jobs {
				c.run.Jobs[i].Kernels = []simulate.PastKernel{{Name: "gemm", Share: 0.5, Takes: time.Millisecond}}
			}
			c.run.Slowdown = map[int]float64{2: 1.5}
			c.throttle(0, 1200, hot, 2)
		},
	},
	{
		name: "stalled-partition", divided: true, raises: "a:STALLED:warning:job",
		play: func(c *cardStory) {
			c.job("a", 105, 1105, 0, 8).Busy = c.idle(300, 900)
			c.job("b", 105, 1105, 1, 8)
		},
	},
	{
		name: "reset", says: "(GPU node 4, rank 2) was reset",
		raises: "GPU_RESET:warning a:HARDWARE_FAULT:error:hardware b:UNHEALTHY_HOST:advice:site",
		play: func(c *cardStory) {
			c.job("before", 11, 99, 2, 8)
			c.job("a", 105, 305, 2, 8)
			c.job("b", 105, 405, 3, 8)
			c.LogReset(c.at(304), 2)
		},
	},
	{
		name: "reset-to-clean", raises: "GPU_RESET:warning",
		play: func(c *cardStory) {
			c.job("a", 105, 305, 2, 8)
			c.LogReset(c.at(310), 2)
		},
	},
	{
		name: "hive", says: "which failed",
		raises: "GPU_RESET:error a:HARDWARE_FAULT:error:hardware a:UNHEALTHY_HOST:advice:hardware",
		play: func(c *cardStory) {
			c.job("a", 105, 305, 3, 8)
			c.Log(c.at(304), 2, "GPU reset begin!")
			c.Log(c.at(340), 2, "GPU reset(1) succeeded!")
			c.Log(c.at(340), 3, "GPU reset(1) failed")
		},
	},
	{
		name: "own-doing", raises: "GPU_RESET:warning a:GPU_PAGE_FAULT:error:job a:HARDWARE_FAULT:error:job",
		play: func(c *cardStory) {
			c.Log(c.at(295), 2, simulate.PageFault(c.job("a", 105, 305, 2, 8).PID())...)
			c.LogReset(c.at(300), 2)
		},
	},
	{
		name: "handed-over", // Either job may have had the process that faulted.
		play: func(c *cardStory) {
			c.job("a", 105, 305, 2, 8)
			c.job("b", 307, 505, 2, 8)
			c.Log(c.at(310), 2, simulate.PageFault(7)...)
		},
	},
	{
		name: "tried-again",
		play: func(c *cardStory) {
			lines := simulate.PageFault(c.job("a", 105, 305, 2, 8).PID())
			c.Log(c.at(200), 2, strings.Replace(lines[0], "no-retry", "retry", 1), lines[1])
		},
	},
}

func TestFindingsFromSensorsAndTheLog(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	var hosts []*simulate.Host
	for _, story := range sensorStories {
		model := simulate.MI300X
		if story.divided {
			model = simulate.MI300XCPX
		}
		c := newCardStory(s, story.name, model)
		c.run.WithSensors = true
		story.play(c)
		c.Replay(c.run)
		hosts = append(hosts, c.Host)
	}
	s.Collect(hosts...)

	for _, story := range sensorStories {
		var codes, evidence []string
		for _, row := range s.Rows(`SELECT * FROM (
			SELECT concat_ws(':', substr(job_id, length($1) + 2), code, severity, cause) AS code, evidence
			FROM job_findings JOIN jobs USING (job_key, job_id) WHERE hosts = ARRAY[$1]
			UNION ALL
			SELECT code || ':' || severity, evidence FROM host_findings WHERE host = $1
		) found ORDER BY code COLLATE "C"`, story.name) {
			code, words, _ := strings.Cut(row, "|")
			codes, evidence = append(codes, code), append(evidence, words)
		}
		said := strings.Join(evidence, "\n")
		if raised := strings.Join(codes, " "); raised != story.raises || !strings.Contains(said, story.says) {
			t.Errorf("%s raised %q, and said\n%s\nwant %q, and\n%s", story.name, raised, said, story.raises, story.says)
		}
	}
	s.Expect("SELECT follows FROM job_findings WHERE code = 'STRAGGLER'", "THROTTLED")
	s.Expect("SELECT event, detail FROM job_timeline WHERE job_id = 'own-doing-a' AND event <> 'page_fault' "+
		"ORDER BY happened_at", "reset_began|reset began", "reset_succeeded|reset succeeded")
	s.Expect("SELECT error FROM refresh_failures")
}
