package collector

import (
	"slices"

	"github.com/gpuledger/gpuledger/collector/internal/gpumetrics"
	"github.com/gpuledger/gpuledger/schema"
)

// sensors is what a card's gpu_metrics told in one sample, and what it did since the one before.
type sensors struct {
	*gpumetrics.Reading // nil if it told nothing
	gpumetrics.Interval
}

// senseAll compares a sample with the one before, which may be the zero value.
func senseAll(taken, before sample) []sensors {
	all := make([]sensors, len(taken.cards))
	for i, card := range taken.cards {
		var earlier *gpumetrics.Reading
		if before.cards != nil {
			earlier = before.cards[i].Metrics
		}
		if card.Metrics != nil {
			all[i] = sensors{card.Metrics, card.Metrics.Since(earlier, taken.uptime-before.uptime)}
		}
	}
	return all
}

// sensorSeries is nil if no card has any.
func sensorSeries(window []sample) (all []schema.SensorSeries) {
	hasAny := false
	for card := range window[0].sensors {
		told := make([]sensors, len(window))
		for i, taken := range window {
			told[i] = taken.sensors[card]
			hasAny = hasAny || told[i].Reading != nil
		}
		all = append(all, seriesOfCard(told))
	}
	if !hasAny {
		return nil
	}
	return all
}

func seriesOfCard(told []sensors) schema.SensorSeries {
	throttled := func(cause gpumetrics.Cause) []int16 {
		return sensed[int16](told, func(s sensors) int64 { return s.ThrottledPercent[cause] })
	}
	return schema.SensorSeries{
		HotspotCelsius:    sensed[int16](told, func(s sensors) int64 { return s.HotspotCelsius }),
		MemoryCelsius:     sensed[int16](told, func(s sensors) int64 { return s.MemoryCelsius }),
		ClockMHz:          sensed[int16](told, func(s sensors) int64 { return s.ClockMHz }),
		MemoryClockMHz:    sensed[int16](told, func(s sensors) int64 { return s.MemoryClockMHz }),
		MemoryBusyPercent: sensed[int16](told, func(s sensors) int64 { return s.MemoryBusyPercent }),
		Joules:            sensed[int32](told, func(s sensors) int64 { return s.Joules }),

		ByPower:         throttled(gpumetrics.Power),
		ByChipHeat:      throttled(gpumetrics.ChipHeat),
		ByMemoryHeat:    throttled(gpumetrics.MemoryHeat),
		ByRegulatorHeat: throttled(gpumetrics.RegulatorHeat),
		ByProchot:       throttled(gpumetrics.Prochot),

		PartitionBusy: partitionSeries(told),
		PCIeReplays:   total(told, func(s sensors) int64 { return s.PCIeReplays }),
		XGMIReadKB:    total(told, func(s sensors) int64 { return s.XGMIReadKB }),
		XGMIWrittenKB: total(told, func(s sensors) int64 { return s.XGMIWrittenKB }),
	}
}

// sensed picks one figure from each sample. It is nil if that is unknown in all of them.
func sensed[T int16 | int32 | int64](told []sensors, figure func(sensors) int64) []T {
	values := series[T](told, 1, func(s sensors) *int64 {
		if s.Reading == nil {
			return nil
		}
		return new(figure(s))
	})
	if slices.Max(values) < 0 {
		return nil
	}
	return values
}

// total sums a figure over the intervals in which it is known.
func total(told []sensors, figure func(sensors) int64) *int64 {
	values := sensed[int64](told, figure)
	if values == nil {
		return nil
	}
	var sum int64
	for _, value := range values {
		sum += max(value, 0)
	}
	return &sum
}

// partitionSeries has all partitions for the first sample, then all for the second, and so on.
func partitionSeries(told []sensors) (values []int16) {
	first := slices.IndexFunc(told, func(s sensors) bool { return s.Reading != nil && s.PartitionBusy != nil })
	if first < 0 {
		return nil
	}
	for _, s := range told {
		for part := range told[first].PartitionBusy {
			percent := int16(gpumetrics.Unknown)
			if s.Reading != nil && s.PartitionBusy != nil {
				percent = int16(s.PartitionBusy[part])
			}
			values = append(values, percent)
		}
	}
	return values
}

type cardBus struct {
	card int
	bus  string
}

type linkCounts struct{ up, down int64 }

// sendLinks sends the state of each card's links where it has changed.
func (m *sampleSource) sendLinks(all []sensors) {
	const busyPercent = 50
	var changes []schema.CardLinks
	note := func(card int, bus string, now linkCounts) {
		if sent, isKnown := m.links[cardBus{card, bus}]; isKnown && sent == now {
			return
		}
		m.links[cardBus{card, bus}] = now

		place := m.hardware.Topology.Cards[card]
		links := schema.CardLinks{Domain: place.Domain, LocationID: place.LocationID, Bus: bus, Up: int16(now.up)}
		if now.down != gpumetrics.Unknown {
			links.Down = new(int16(now.down))
		}
		changes = append(changes, links)
	}

	for card, s := range all {
		if s.Reading != nil && s.LinksUp != gpumetrics.Unknown {
			note(card, "xgmi", linkCounts{s.LinksUp, s.LinksDown})
		}
		if s.Reading != nil && s.PCIeLanes > 0 && s.BusyPercent >= busyPercent {
			note(card, "pcie", linkCounts{s.PCIeLanes, gpumetrics.Unknown})
		}
	}
	emit(m.collector, schema.Facts, changes...)
}
