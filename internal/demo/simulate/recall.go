package simulate

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

// Recall puts in the outbox the samples and the heartbeat that a collector would have sent by now,
// had it been watching since a few minutes before the oldest of the running processes.
func (h *Host) Recall() {
	const window, every = 3 * time.Minute, 30 * time.Second
	r := h.newReplay(Run{}, nil)
	var oldest time.Duration
	for _, pid := range slices.Sorted(maps.Keys(h.running)) {
		p := h.running[pid]
		oldest = max(oldest, p.Age)
		r.Jobs = append(r.Jobs, PastJob{
			live: new(p.id(pid)),
			From: h.Epoch.Add(-p.Age),
			To:   h.Epoch.Add(time.Second),
			Uses: p.Uses,
			VRAM: p.vram(),
			Busy: p.busyAt,
		})
	}

	from := h.Epoch.Add(-oldest).Truncate(window).Add(-window)
	r.sendHardware(from)
	for start := from; start.Before(h.Epoch); start = start.Add(window) {
		var times []time.Time
		for at := start; at.Sub(start) < window && at.Before(h.Epoch); at = at.Add(every) {
			times = append(times, at)
		}
		send(r.out, schema.Detail, times[len(times)-1], r.window(r.topology.Cards, times))
	}
	send(r.out, schema.Facts, time.Now(), schema.Heartbeat{SinceNS: int64(h.Uptime(from)), Version: "simulated"})
}

func (p Process) vram() int64 { return cmp.Or(p.VRAM, 1<<30) }

// busyAt wavers just below the process's level.
func (p Process) busyAt(at time.Time) int16 {
	level := cmp.Or(p.Busy, 99)
	noise := hash(p.Job, p.Rank, at.Unix()) >> 8
	return level - int16(noise%uint64(level/8+1))
}
