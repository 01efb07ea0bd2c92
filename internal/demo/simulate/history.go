package simulate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/schema"
)

const (
	day           = 24 * time.Hour
	historyLength = 22 * day
	firstPastJob  = 1001
)

// A chapter is a stretch of one host's past in which its hardware stays the same.
type chapter struct {
	Run
	model   Model
	prepare func(*Host) // alters the tree, if not nil
}

// The hosts to which something happened. Each function is given an uneventful past.
var incidents = map[string]func(whole chapter) []chapter{
	// Its collector was down for a day and a half, and later dropped detail.
	"sim-mi210-a": func(whole chapter) []chapter {
		before, after := whole.cut(9*day, 36*time.Hour)
		after.Dropped = 212
		return []chapter{before, after}
	},
	// One card is slow for every job.
	"sim-mi250x-a": func(whole chapter) []chapter {
		whole.Slowdown = map[int]float64{2: 1.4}
		return []chapter{whole}
	},
	// A card had more and more memory errors, and was swapped.
	"sim-mi250x-b": func(whole chapter) []chapter {
		before, after := whole.cut(19*day, 3*time.Hour)
		before.prepare = func(h *Host) { h.setProperty(1, "unique_id", hash("faulty", h.Name)) }
		before.Errors = []PastErrors{
			{At: before.From, Card: 1},
			{At: before.To.Add(-4 * day), Card: 1, Correctable: 14},
			{At: before.To.Add(-2 * day), Card: 1, Correctable: 230},
			{At: before.To.Add(-20 * time.Hour), Card: 1, Correctable: 1912, Uncorrectable: 2},
		}
		return []chapter{before, after}
	},
	// It was divided into partitions for a week, and had older microcode before that.
	"sim-mi300x-a": func(whole chapter) []chapter {
		before, rest := whole.cut(6*day, 0)
		divided, after := rest.cut(7*day, 0)
		before.model.Firmware = 166
		divided.model = MI300XCPX
		return []chapter{before, divided, after}
	},
}

// historyScenes has the hosts that are idle now, and are there for the incidents of their past.
var historyScenes = []scene{
	{model: MI210, hosts: []string{"sim-mi210-a"}, play: func([]*Host) {}},
	{model: MI250X, hosts: []string{"sim-mi250x-a", "sim-mi250x-b"}, play: func([]*Host) {}},
	{model: MI300X, hosts: []string{"sim-mi300x-a"}, play: func([]*Host) {}},
}

// cut ends a chapter after some time, and goes on after a gap.
func (c chapter) cut(after, gap time.Duration) (first, second chapter) {
	first, second = c, c
	first.To = c.From.Add(after)
	second.From = c.From.Add(after + gap)
	return first, second
}

func (h *Host) setProperty(gpu int, name string, value any) {
	file := fmt.Sprint(nodesDir, "/", h.GPUs[gpu], "/properties")
	line := regexp.MustCompile(`(?m)^` + name + ` .*`)
	h.Write(file, "%s", line.ReplaceAllString(h.read(file), fmt.Sprint(name, " ", value)))
}

// sceneBegins is the earliest moment in the host's scene. The past ends before it, so that it alters no finding.
func (h *Host) sceneBegins() time.Time {
	var age time.Duration
	for _, p := range h.running {
		age = max(age, p.Age)
	}
	for _, message := range h.Outbox {
		if _, beats, err := schema.Decode[schema.Heartbeat](message.Payload); err == nil {
			age = max(age, uptimeAtEpoch-time.Duration(beats[0].SinceNS))
		}
		_, processes, _ := schema.Decode[schema.Process](message.Payload)
		for _, p := range processes {
			age = max(age, uptimeAtEpoch-time.Duration(p.StartTicks)*10*time.Millisecond)
		}
	}
	if age == 0 {
		return h.Epoch
	}
	return h.Epoch.Add(-age - 5*time.Minute)
}

// chapters makes up the past of every host, with its jobs numbered in the order of their starts.
func (f *Fleet) chapters() map[*Host][]chapter {
	past := map[*Host][]chapter{}
	var jobs []*PastJob
	for _, h := range f.Hosts {
		if f.isNew[h] {
			continue
		}
		whole := chapter{Run: Run{From: h.Epoch.Add(-historyLength).Truncate(day), To: h.sceneBegins()}, model: h.Model}
		past[h] = []chapter{whole}
		if incident := incidents[h.Name]; incident != nil {
			past[h] = incident(whole)
		}
		for i := range past[h] {
			c := &past[h][i]
			c.Jobs = c.schedule(h.Name, whole.From)
			for j := range c.Jobs {
				jobs = append(jobs, &c.Jobs[j])
			}
		}
	}

	slices.SortStableFunc(jobs, func(a, b *PastJob) int { return a.From.Compare(b.From) })
	for i, job := range jobs {
		job.ID = fmt.Sprint(firstPastJob + i)
	}
	return past
}

// publishHistory sends three weeks of the fleet's past. It must come before the hosts' own outboxes are sent.
func (f *Fleet) publishHistory(ctx context.Context, conn *nats.Conn) error {
	past, root := f.chapters(), filepath.Join(f.dir, "past")
	for _, h := range f.Hosts {
		for _, c := range past[h] {
			then := NewHost(root, h.Name, c.model, h.Epoch)
			if c.prepare != nil {
				c.prepare(then)
			}
			then.Replay(c.Run)
			if err := cmp.Or(then.Publish(ctx, conn), os.RemoveAll(root)); err != nil {
				return fmt.Errorf("simulate the past of %s: %w", h.Name, err)
			}
		}
	}
	return nil
}
