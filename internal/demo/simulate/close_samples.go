package simulate

import (
	"slices"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

// UnownedVRAM is memory that a card holds for a time beside that of its processes.
type UnownedVRAM struct {
	Card     int
	From, To time.Time
	Bytes    int64
}

// sendCloseSamples samples the run every 10 s from its start, in windows of two minutes.
func (r *replay) sendCloseSamples(cards []schema.Card) {
	var all []time.Time
	for at := r.From; !at.After(r.To); at = at.Add(10 * time.Second) {
		all = append(all, at)
	}

	for times := range slices.Chunk(all, 12) {
		window := r.window(cards, times)
		for _, unowned := range r.Unowned {
			for i, at := range times {
				if !at.Before(unowned.From) && !at.After(unowned.To) {
					window.Cards[unowned.Card].VRAMBytes[i] += unowned.Bytes
				}
			}
		}
		if r.WithSensors {
			r.addSensors(&window, times)
		}
		send(r.out, schema.Detail, times[len(times)-1], window)
	}
}

// Blind leaves the host's collector unable to list the driver's clients.
func (h *Host) Blind() {
	const clients = "sys/class/kfd/kfd/proc"
	h.Remove(clients)
	h.Write(clients, "")
}
