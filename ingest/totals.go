package ingest

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/gpuledger/gpuledger/schema"
)

// lastBucket is the last whose duration fits a bigint. A later one would fail every query for its percentiles.
const lastBucket = 16*63 - 1

// adaptTotals moves the histograms out of the totals, and into a column of their own.
func adaptTotals(record schema.KernelTotals, r row) (err error) {
	var progress int64
	var packed []byte
	histograms := make([][]byte, len(record.Totals))
	for i := range record.Totals {
		total := &record.Totals[i]
		progress += total.Calls + total.Timed

		start := len(packed)
		if packed, err = appendHistogram(packed, total.Buckets, total.Weights); err != nil {
			return err
		}
		histograms[i] = packed[start:]
		total.Buckets, total.Weights = nil, nil
	}

	r["histograms"] = histograms
	// Totals travel in two lanes, whose sequences say nothing of each other, so the one that has counted more wins.
	r["progress"] = progress
	return nil
}

// appendHistogram packs the buckets, and then their weights. rules.percentile_ns reads them.
func appendHistogram(packed []byte, buckets []int16, weights []float32) ([]byte, error) {
	if len(buckets) != len(weights) {
		return nil, fmt.Errorf("a histogram of %d buckets has %d weights", len(buckets), len(weights))
	}
	for _, bucket := range buckets {
		packed = binary.BigEndian.AppendUint16(packed, uint16(min(max(bucket, 0), lastBucket)))
	}
	for _, weight := range weights {
		var unsigned uint32 // a weight that is negative or no number counts as none
		if weight > 0 {
			unsigned = math.Float32bits(weight) << 1
		}
		packed = binary.BigEndian.AppendUint32(packed, unsigned)
	}
	return packed, nil
}
