package schema

import (
	"reflect"

	"github.com/apache/arrow/go/v17/arrow"
)

// The times of launches are most of what a probed job sends, and nearly all are under four seconds. So each of
// their lists is sent as uint32 where every number in the message fits.

// narrowedFields is the layout in which some records are sent.
func narrowedFields(records reflect.Value) []arrow.Field {
	fields := arrowFields(records.Type().Elem())
	if records.Type().Elem() != reflect.TypeFor[Launches]() {
		return fields
	}
	for i, c := range columnsOf(records.Type().Elem()) {
		if canNarrow(records, c) {
			fields[i].Type = arrow.ListOf(arrow.PrimitiveTypes.Uint32)
		}
	}
	return fields
}

func canNarrow(records reflect.Value, c column) bool {
	var anyBits int64
	for row := range records.Len() {
		numbers, isList := reflect.TypeAssert[[]int64](records.Index(row).FieldByIndex(c.index))
		if !isList {
			return false
		}
		for _, n := range numbers {
			anyBits |= n
		}
	}
	return anyBits>>32 == 0
}

func converted[To, From int64 | uint32](numbers []From) []To {
	result := make([]To, len(numbers))
	for i, n := range numbers {
		result[i] = To(n)
	}
	return result
}
