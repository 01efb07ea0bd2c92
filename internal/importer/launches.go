package importer

import (
	"slices"

	"github.com/gpuledger/gpuledger/internal/importer/formats"
	"github.com/gpuledger/gpuledger/schema"
)

// Past these, what waits for all of a file's processes together is sent early.
const (
	maxWaitingLaunches = 1 << 18
	maxWaitingShapes   = 1 << 15
	maxWaitingBuckets  = 1 << 19
	totalsPerPart      = schema.TotalsPerPart / 2 // fits a message even with every bucket in use
)

// cutter cuts one process's launches into records, and adds them up.
type cutter struct {
	*process
	chunk  schema.Launches
	shapes map[shapeKey]int16
	sums   []*schema.KernelTotal // the total of each of the chunk's shapes

	totals []*schema.KernelTotal // in order of first launch
	byKey  map[[2]int64]*schema.KernelTotal
	parts  int32
}

type shapeKey struct {
	kernel      int
	device      int64
	queue       uint64
	grid, block formats.Dim
}

func (t *trace) sendLaunches(d *delivery, file *formats.File) error {
	cutters := make([]cutter, len(t.processes))
	for i, p := range t.processes {
		cutters[i] = cutter{process: p, shapes: map[shapeKey]int16{}, byKey: map[[2]int64]*schema.KernelTotal{}}
	}
	var done int64
	var launches, shapes, buckets int // that wait
	flush := func(c *cutter) {
		launches, shapes = launches-len(c.chunk.Shape), shapes-len(c.chunk.Shapes)
		c.sendChunk(d, t.unixTime)
		d.im.bar.show(done, file.Launches)
	}
	err := file.EachLaunch(func(l *formats.Launch) error {
		c := &cutters[l.Process]
		key := shapeKey{l.Kernel, l.Device, l.Queue, l.Grid, l.Block}
		shape, seen := c.shapes[key]
		if !seen {
			shape = c.addShape(key, t.kernels[l.Kernel])
			shapes++
		}
		buckets += c.add(shape, l)
		done, launches = done+1, launches+1
		if len(c.chunk.Shape) == schema.MaxLaunches || len(c.chunk.Shapes) == schema.MaxShapes {
			flush(c)
		}
		if full := buckets > maxWaitingBuckets; full || launches > maxWaitingLaunches || shapes > maxWaitingShapes {
			for i := range cutters {
				if flush(&cutters[i]); full {
					cutters[i].sendTotals(d)
					buckets = 0
				}
			}
		}
		return d.err
	})
	if err != nil {
		return err
	}
	for i := range cutters {
		flush(&cutters[i])
		cutters[i].sendTotals(d)
	}
	return d.err
}

func (c *cutter) addShape(key shapeKey, kernel int64) int16 {
	node := c.nodes[key.device]
	c.shapes[key] = int16(len(c.chunk.Shapes))
	c.chunk.Shapes = append(c.chunk.Shapes, schema.Shape{Kernel: kernel, NodeID: node, Stream: new(key.queue), Grid: sizes(key.grid), Block: sizes(key.block)})

	of := [2]int64{kernel, -1}
	if node != nil {
		of[1] = int64(*node)
	}
	if c.byKey[of] == nil {
		c.byKey[of] = &schema.KernelTotal{Kernel: kernel, NodeID: node, TotalNS: new(int64)}
		c.totals = append(c.totals, c.byKey[of])
	}
	c.sums = append(c.sums, c.byKey[of])
	return c.shapes[key]
}

func sizes(dim formats.Dim) []int64 {
	switch {
	case dim == formats.Dim{}:
		return nil
	case dim[1] == 0 && dim[2] == 0:
		return []int64{int64(dim[0])}
	}
	return []int64{int64(dim[0]), int64(dim[1]), int64(dim[2])}
}

// add returns by how much the totals grew, counted in buckets.
func (c *cutter) add(shape int16, l *formats.Launch) (grew int) {
	if len(c.chunk.Shape) == 0 {
		c.chunk.OriginNS = l.Start
	}
	c.chunk.Shape = append(c.chunk.Shape, shape)
	c.chunk.StartNS = append(c.chunk.StartNS, l.Start-c.chunk.OriginNS)
	c.chunk.DurationNS = append(c.chunk.DurationNS, l.Duration)

	total := c.sums[shape]
	if total.Calls == 0 {
		grew = 16 // an entry takes about as much memory
	}
	total.Calls, total.Timed, *total.TotalNS = total.Calls+1, total.Timed+1, *total.TotalNS+l.Duration
	bucket := schema.Bucket(l.Duration)
	at, found := slices.BinarySearch(total.Buckets, bucket)
	// A float32 cannot count past 2^24, so a full bucket gets another of the same number.
	if !found || total.Weights[at] == 1<<24 {
		total.Buckets, total.Weights = slices.Insert(total.Buckets, at, bucket), slices.Insert(total.Weights, at, 0)
		grew++
	}
	total.Weights[at]++
	return grew
}

func (c *cutter) sendChunk(d *delivery, unixTime bool) {
	if len(c.chunk.Shape) > 0 {
		c.chunk.ProcessID, c.chunk.WallClock = c.record.ProcessID, unixTime
		send(d, c.from, c.chunk)
		c.chunk, c.shapes, c.sums = schema.Launches{}, map[shapeKey]int16{}, nil
	}
}

// sendTotals starts the totals afresh in new parts, which the views add up.
func (c *cutter) sendTotals(d *delivery) {
	for totals := range slices.Chunk(c.totals, totalsPerPart) {
		record := schema.KernelTotals{ProcessID: c.record.ProcessID, Part: c.parts}
		for _, total := range totals {
			record.Totals = append(record.Totals, *total)
		}
		send(d, c.from, record)
		c.parts++
	}
	c.totals, c.byKey = nil, map[[2]int64]*schema.KernelTotal{}
}
