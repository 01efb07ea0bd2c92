package main

import (
	"slices"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// panelSQL returns a panel's query as a subquery, with the board's default period.
func panelSQL(t *testing.T, board, title string, chosen values) string {
	t.Helper()
	for _, b := range readStored(t) {
		for _, p := range b.Panels {
			if b.Title == board && p.Title == title {
				return "(" + b.expand(p.Targets[0].RawSQL, p.Interval, chosen) + ") panel"
			}
		}
	}
	t.Fatalf("the board %s has no panel %s", board, title)
	return ""
}

func TestPanelsAgreeWithTheViews(t *testing.T) {
	const day = 24 * time.Hour
	s := stacktest.New(t)
	now := time.Now()
	retired := s.Host("retired", simulate.MI210)
	retired.Replay(simulate.Run{From: now.Add(-41 * day), To: now.Add(-40 * day)})

	// Job 1 leaves its GPUs idle across the start of the capacity board's period, until a reboot cuts it off.
	before := simulate.NewHost(t.TempDir(), "a", simulate.MI210, now.Add(-28*day))
	idle := simulate.PastJob{ID: "1", User: "user1", From: now.Add(-32 * day), To: now, Granted: []int{0, 1}}
	before.Replay(simulate.Run{From: idle.From, To: before.Epoch, Jobs: []simulate.PastJob{idle}})

	after := s.Host("a", simulate.MI210)
	struck := simulate.PastJob{
		ID: "2", User: "user2", From: now.Add(-time.Hour), To: now.Add(time.Hour), Granted: []int{0}, Uses: []int{0},
	}
	after.Replay(simulate.Run{
		From: now.Add(-2 * time.Hour), To: now, Jobs: []simulate.PastJob{struck},
		Errors: []simulate.PastErrors{{At: now.Add(-2 * time.Hour)}, {At: now.Add(-time.Minute), Uncorrectable: 3}},
	})
	s.Publish(slices.Concat(retired.Outbox, before.Outbox, after.Outbox)...)
	s.Wait()

	chosen := values{
		"clusters": {simulate.Cluster},
		"models":   {"MI210"},
		"host":     s.Rows("SELECT host_key FROM hosts WHERE host = 'a'"),
		"job":      s.Rows("SELECT job_key FROM jobs WHERE job_id = '2'"),
	}
	from := func(board, title string) string { return " FROM " + panelSQL(t, board, title, chosen) }

	s.Expect("SELECT *"+from("Capacity", "Now"), "8|1")
	s.Expect(`SELECT "Reporting", "Silent"`+from("Pipeline health", "Hosts"), "1|0")
	s.Expect("SELECT round(sum(idle) * 3600)"+from("Capacity", "Card-hours by user"),
		s.Rows(`SELECT round(sum(idle_hours) * 3600) FROM capacity_hourly
			WHERE hour >= now() - interval '720 hours'`)...)
	s.Expect("SELECT job_id"+from("Host", "Jobs"), "2")
	s.Expect("SELECT state, count(*)"+from("Host", "GPUs now")+" GROUP BY state ORDER BY state", "free|7", "used|1")
	s.Expect("SELECT verdict, cause"+from("Job post-mortem", "Verdict"), "error|hardware")
	s.Expect("SELECT pci_address, uncorrectable"+from("Job post-mortem", "Errors of its cards"), "0000:05:00.0|3")
}
