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
	byKey  map[totalKey]*schema.KernelTotal
	parts  int32
}

type totalKey struct {
	kernel int64
	node   int32 // -1 if unknown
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
		cutters[i] = cutter{process: p, shapes: map[shapeKey]int16{}, byKey: map[totalKey]*schema.KernelTotal{}}
	}

	var done int64
	var launches, shapes, buckets int // that wait to be sent
	flush := func(c *cutter) {
		launches -= len(c.chunk.Shape)
		shapes -= len(c.chunk.Shapes)
		c.sendChunk(d, t.unixTime)
		d.im.bar.show(done, file.Launches)
	}

	err := file.EachLaunch(func(l *formats.Launch) error {
		c := &cutters[l.Process]
		key := shapeKey{kernel: l.Kernel, device: l.Device, queue: l.Queue, grid: l.Grid, block: l.Block}
		shape, seen := c.shapes[key]
		if !seen {
			shape = c.addShape(key, t.kernels[l.Kernel])
			shapes++
		}
		buckets += c.add(shape, l)
		launches++
		done++

		if len(c.chunk.Shape) == schema.MaxLaunches || len(c.chunk.Shapes) == schema.MaxShapes {
			flush(c)
		}
		totalsAreFull := buckets > maxWaitingBuckets
		if totalsAreFull || launches > maxWaitingLaunches || shapes > maxWaitingShapes {
			for i := range cutters {
				flush(&cutters[i])
				if totalsAreFull {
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
	c.chunk.Shapes = append(c.chunk.Shapes, schema.Shape{
		Kernel: kernel,
		NodeID: node,
		Stream: new(key.queue),
		Grid:   sizes(key.grid),
		Block:  sizes(key.block),
	})

	of := totalKey{kernel: kernel, node: -1}
	if node != nil {
		of.node = *node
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
	total.Calls++
	total.Timed++
	*total.TotalNS += l.Duration

	bucket := schema.Bucket(l.Duration)
	at, found := slices.BinarySearch(total.Buckets, bucket)
	// A float32 cannot count past 2^24, so a full bucket gets another of the same number.
	if !found || total.Weights[at] == 1<<24 {
		total.Buckets = slices.Insert(total.Buckets, at, bucket)
		total.Weights = slices.Insert(total.Weights, at, 0)
		grew++
	}
	total.Weights[at]++
	return grew
}

func (c *cutter) sendChunk(d *delivery, unixTime bool) {
	if len(c.chunk.Shape) == 0 {
		return
	}
	c.chunk.ProcessID = c.record.ProcessID
	c.chunk.WallClock = unixTime
	send(d, c.from, c.chunk)

	c.chunk = schema.Launches{}
	c.shapes = map[shapeKey]int16{}
	c.sums = nil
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
	c.totals = nil
	c.byKey = map[totalKey]*schema.KernelTotal{}
}
