// Package gpumetrics reads amdgpu's binary files gpu_metrics and xcp_metrics.
// The layouts are those of the driver's header kgd_pp_interface.h.
package gpumetrics

import (
	"encoding/binary"
	"math"
)

// Unknown stands for a figure that the card does not give.
const Unknown = -1

// An attribute is a kind of figure, by the driver's own number for it.
type attribute int

const (
	hotspot        attribute = 0
	memoryHeat     attribute = 1
	watts          attribute = 3
	busy           attribute = 4
	memoryBusy     attribute = 5
	energy         attribute = 7
	cycles         attribute = 9
	firstThrottled attribute = 10 // one for each Cause
	pcieLanes      attribute = 16
	pcieReplays    attribute = 25
	xgmiRead       attribute = 29
	xgmiWritten    attribute = 30
	xgmiState      attribute = 31
	clock          attribute = 33
	memoryClock    attribute = 37
	dieBusy        attribute = 40

	// The driver has no numbers for these, so they lie beyond its ten bits.
	throttleBits   attribute = 1 << 10
	partitionCount attribute = 1<<10 + 1
	firstPartition attribute = 1<<10 + 2 // the busy dies of each partition
)

// A table has the values of each attribute that a file gives.
type table map[attribute][]int64

// A field is where an attribute's values lie, and how many bytes each has.
type field struct {
	attribute
	offset, width, count int
}

type layout struct {
	size   int
	fields []field
}

const dies, links, mostPartitions = 8, 8, 8

// cardLayouts has the versions of gpu_metrics 1.x that do not describe themselves, by x.
// Those with no counts of throttled cycles have bits for it, but in 1.4 and 1.5 the driver always writes 0 there.
var cardLayouts = map[byte]layout{
	3: {120, []field{
		{hotspot, 6, 2, 1}, {memoryHeat, 8, 2, 1}, {busy, 16, 2, 1}, {memoryBusy, 18, 2, 1}, {watts, 22, 2, 1},
		{energy, 24, 8, 1}, {clock, 54, 2, 1}, {memoryClock, 58, 2, 1}, {pcieLanes, 74, 2, 1},
		{throttleBits, 112, 8, 1},
	}},
	4: mi300{size: 288, energy: 24, lanes: 48, replays: 88, traffic: 104, clocks: 240}.layout(),
	5: mi300{size: 360, energy: 88, lanes: 112, replays: 152, traffic: 176, clocks: 312}.layout(),
	6: mi300{
		size: 1664, energy: 16, cycles: 32, lanes: 60, replays: 104, traffic: 128, clocks: 264, partitionSize: 168,
	}.layout(),
	7: mi300{
		size: 2208, energy: 24, cycles: 40, lanes: 68, replays: 112, traffic: 136, linkState: 264, clocks: 296,
		partitionSize: 232,
	}.layout(),
	8: mi300{
		size: 3872, energy: 24, cycles: 40, lanes: 68, replays: 112, traffic: 136, linkState: 264, clocks: 296,
		partitionSize: 440,
	}.layout(),
}

// mi300 has the offsets in which the versions from 1.4 on differ. One that a version lacks is 0.
type mi300 struct{ size, energy, cycles, lanes, replays, traffic, linkState, clocks, partitionSize int }

func (m mi300) layout() layout {
	fields := []field{
		{hotspot, 4, 2, 1}, {memoryHeat, 6, 2, 1}, {watts, 10, 2, 1}, {busy, 12, 2, 1}, {memoryBusy, 14, 2, 1},
		{energy, m.energy, 8, 1}, {pcieLanes, m.lanes, 2, 1}, {pcieReplays, m.replays, 8, 1},
		{xgmiRead, m.traffic, 8, links}, {xgmiWritten, m.traffic + 8*links, 8, links},
		{clock, m.clocks, 2, dies}, {memoryClock, m.clocks + 40, 2, 1},
	}
	if m.cycles > 0 {
		fields = append(fields, field{cycles, m.cycles, 4, 1})
		for cause := range Causes {
			fields = append(fields, field{firstThrottled + attribute(cause), m.cycles + 4 + 4*int(cause), 4, 1})
		}
	}
	if m.linkState > 0 {
		fields = append(fields, field{xgmiState, m.linkState, 2, links})
	}
	if m.partitionSize > 0 {
		fields = append(fields, field{partitionCount, m.clocks + 42, 2, 1})
		for i := range mostPartitions {
			fields = append(fields, field{firstPartition + attribute(i), m.clocks + 48 + i*m.partitionSize, 4, dies})
		}
	}
	return layout{m.size, fields}
}

var partitionLayouts = map[byte]layout{0: {488, []field{{dieBusy, 48, 4, dies}}}}

// parse chooses the layout by the header. It returns nil for an unknown version or a wrong size.
func parse(file []byte, layouts map[byte]layout, selfDescribed byte) table {
	const headerSize = 4
	if len(file) < headerSize {
		return nil
	}
	size, major, minor := int(binary.LittleEndian.Uint16(file)), file[2], file[3]
	if major != 1 || size < headerSize || size > len(file) {
		return nil
	}
	if minor == selfDescribed {
		return parseDescribed(file[headerSize:size])
	}

	known := layouts[minor]
	if known.size != size {
		return nil
	}
	t := make(table, len(known.fields))
	for _, f := range known.fields {
		t[f.attribute] = values(file[f.offset:], f.width, f.count, false)
	}
	return t
}

// parseDescribed reads a count, and then that many descriptors, each followed by its values with no padding.
func parseDescribed(rest []byte) table {
	const countSize, descriptorSize, types = 4, 8, 8
	if len(rest) < countSize {
		return nil
	}
	entries := binary.LittleEndian.Uint32(rest)
	rest = rest[countSize:]

	t := table{}
	for range entries {
		if len(rest) < descriptorSize {
			return nil
		}
		descriptor := binary.LittleEndian.Uint64(rest)
		count, id, kind := int(descriptor&1023), attribute(descriptor>>10&1023), descriptor>>20&15
		width, isSigned := 1<<(kind/2), kind%2 == 1
		rest = rest[descriptorSize:]
		if kind >= types || descriptor>>32 != 0 || len(rest) < width*count {
			return nil
		}
		t[id] = values(rest, width, count, isSigned)
		rest = rest[width*count:]
	}
	return t
}

// values gives Unknown for one with every bit set. No figure can be below 0.
func values(bytes []byte, width, count int, isSigned bool) []int64 {
	all := make([]int64, count)
	allSet := uint64(math.MaxUint64) >> (64 - 8*width)
	for i := range all {
		var padded [8]byte
		copy(padded[:], bytes[i*width:][:width])
		value := binary.LittleEndian.Uint64(padded[:])

		all[i] = int64(value)
		if value == allSet || (isSigned || width == 8) && value > allSet/2 {
			all[i] = Unknown
		}
	}
	return all
}

// one returns an attribute's first value, unless that is above the most that it can be.
func (t table) one(a attribute, most int64) int64 {
	if len(t[a]) == 0 || t[a][0] > most {
		return Unknown
	}
	return t[a][0]
}

// sum adds up those of an attribute's values that are known, and counts them.
func (t table) sum(a attribute, most int64) (sum, count int64) {
	for _, value := range t[a] {
		if value > most {
			return Unknown, 0
		}
		if value != Unknown {
			sum += value
			count++
		}
	}
	if count == 0 {
		return Unknown, 0
	}
	return sum, count
}

func (t table) mean(a attribute, most int64) int64 {
	sum, count := t.sum(a, most)
	if count == 0 {
		return Unknown
	}
	return (sum + count/2) / count
}
