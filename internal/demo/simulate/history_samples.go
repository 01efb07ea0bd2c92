package simulate

import (
	"slices"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

// The past is sampled far more thinly than a collector would: in the middle of each half hour, with hours to a window.
const (
	pastSampleEvery = 30 * time.Minute
	pastWindow      = 12 // samples
)

// sendSamples ends a window with each job, because a job's samples are looked for only near its own time.
func (r *replay) sendSamples(cards []schema.Card) {
	if r.Closely {
		r.sendCloseSamples(cards)
		return
	}

	var times []time.Time
	for at := r.From.Round(pastSampleEvery).Add(pastSampleEvery / 2); at.Before(r.To); at = at.Add(pastSampleEvery) {
		times = append(times, at)
		next := at.Add(pastSampleEvery)
		hasEnded := func(j PastJob) bool { return j.To.After(times[0]) && j.To.Before(next) }
		isDue := len(times) >= pastWindow-1 || slices.ContainsFunc(r.Jobs, hasEnded)
		// A window of one sample would not tell how long that sample stands for.
		leavesOneAlone := len(times) == 1 || !next.Add(pastSampleEvery).Before(r.To)
		isLast := !next.Before(r.To)
		if isLast || (isDue && !leavesOneAlone) {
			send(r.out, schema.Detail, at, r.window(cards, times))
			times = nil
		}
	}
}

func (r *replay) window(cards []schema.Card, times []time.Time) schema.Samples {
	n := len(times)
	window := schema.Samples{TopologyHash: &r.topology.Hash}
	for _, at := range times {
		window.AgoMS = append(window.AgoMS, int32(times[n-1].Sub(at).Milliseconds()))
	}
	for _, card := range cards {
		window.Cards = append(window.Cards, schema.CardSeries{
			Domain:      card.Domain,
			LocationID:  card.LocationID,
			BusyPercent: make([]int16, n),
			VRAMBytes:   make([]int64, n),
			PowerWatts:  make([]int16, n),
		})
	}

	for _, job := range r.Jobs {
		if job.From.After(times[n-1]) || job.To.Before(times[0]) {
			continue
		}
		for _, gpu := range job.Uses {
			id := r.processID(job)
			card := window.Cards[gpu/r.Model.Partitions]
			held := slices.Repeat([]int64{-1}, n)
			for i, at := range times {
				if at.After(job.From) && at.Before(job.To) {
					held[i] = job.VRAM
					card.VRAMBytes[i] += job.VRAM
					card.BusyPercent[i] += job.busyAt(at)
				}
			}
			window.Processes = append(window.Processes, schema.ProcessSeries{
				PID:        id.PID,
				StartTicks: id.StartTicks,
				NodeID:     r.GPUs[gpu],
				VRAMBytes:  held,
				EvictedMS:  make([]int64, n),
			})
		}
	}

	for _, card := range window.Cards {
		for i, sum := range card.BusyPercent {
			card.BusyPercent[i] = min(sum/int16(r.Model.Partitions), 100)
			card.PowerWatts[i] = int16(r.Model.Watts * (20 + int(card.BusyPercent[i])*8/10) / 100)
		}
	}
	if r.Model.DeviceID == MI250X.DeviceID {
		meterInPairs(window.Cards)
	}
	return window
}

// meterInPairs has the first card of each MI250X report the power of both.
func meterInPairs(cards []schema.CardSeries) {
	for second := 1; second < len(cards); second += 2 {
		for i, watts := range cards[second].PowerWatts {
			cards[second-1].PowerWatts[i] += watts
			cards[second].PowerWatts[i] = 0
		}
	}
}

func (j PastJob) busyAt(at time.Time) int16 {
	if j.Busy == nil {
		return 100
	}
	return j.Busy(at)
}
