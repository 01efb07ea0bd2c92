package schema

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// MaxMessageBytes is the largest message. It leaves room for headers under NATS's default limit of 1 MiB.
const MaxMessageBytes = 1<<20 - 4096

// maxRows bounds the records of one message.
const maxRows = 1 << 14

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Encode turns records into messages of at most limit bytes each, numbered from batch.Seq.
// A record that does not fit alone is left out and reported; the others are still returned.
func Encode[T Record](batch Batch, records []T, limit int) ([][]byte, error) {
	if len(records) == 0 {
		return nil, nil
	}
	limit = min(limit, MaxMessageBytes)
	if len(records) <= maxRows {
		message, err := encodeMessage(batch, records[0].Kind(), reflect.ValueOf(records))
		switch {
		case err != nil:
			return nil, err
		case len(message) <= limit:
			return [][]byte{message}, nil
		case len(records) == 1:
			return nil, fmt.Errorf("a %s record needs %d bytes, and a message holds %d",
				records[0].Kind(), len(message), limit)
		}
	}

	half := len(records) / 2
	first, firstErr := Encode(batch, records[:half], limit)
	batch.Seq += int64(len(first))
	second, secondErr := Encode(batch, records[half:], limit)
	return append(first, second...), errors.Join(firstErr, secondErr)
}

func encodeMessage(batch Batch, kind string, records reflect.Value) ([]byte, error) {
	metadata := batch.metadata(kind)
	layout := arrow.NewSchema(narrowedFields(records), &metadata)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, layout)
	for i, c := range columnsOf(records.Type().Elem()) {
		for row := range records.Len() {
			appendValue(builder.Field(i), records.Index(row).FieldByIndex(c.index))
		}
	}

	var out bytes.Buffer
	writer := ipc.NewWriter(&out, ipc.WithSchema(layout))
	if err := errors.Join(writer.Write(builder.NewRecord()), writer.Close()); err != nil {
		return nil, fmt.Errorf("encode %s records: %w", kind, err)
	}
	return binary.LittleEndian.AppendUint32(out.Bytes(), crc32.Checksum(out.Bytes(), castagnoli)), nil
}

func appendValue(builder array.Builder, v reflect.Value) {
	canBeNil := v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice || v.Kind() == reflect.Map
	if canBeNil && v.IsNil() {
		builder.AppendNull()
		return
	}
	v = reflect.Indirect(v)
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		b.Append(v.Bool())
	case *array.Int16Builder:
		b.Append(int16(v.Int()))
	case *array.Int32Builder:
		b.Append(int32(v.Int()))
	case *array.Int64Builder:
		b.Append(v.Int())
	case *array.Uint32Builder:
		b.Append(uint32(v.Uint()))
	case *array.Uint64Builder:
		b.Append(v.Uint())
	case *array.Float32Builder:
		b.Append(float32(v.Float()))
	case *array.StringBuilder:
		b.Append(Text(v.String()))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(v.Interface().(time.Time).UnixMicro()))
	case *array.ListBuilder:
		b.Append(true)
		appendElements(b.ValueBuilder(), v)
	case *array.MapBuilder:
		b.Append(true)
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			appendValue(b.KeyBuilder(), key)
			appendValue(b.ItemBuilder(), v.MapIndex(key))
		}
	case *array.StructBuilder:
		b.Append(true)
		for i, c := range columnsOf(v.Type()) {
			appendValue(b.FieldBuilder(i), v.FieldByIndex(c.index))
		}
	}
}

// appendElements copies whole the two kinds of slice that carry launches by the million.
func appendElements(builder array.Builder, slice reflect.Value) {
	switch values := slice.Interface().(type) {
	case []int64:
		if narrow, isNarrow := builder.(*array.Uint32Builder); isNarrow {
			narrow.AppendValues(converted[uint32](values), nil)
		} else {
			builder.(*array.Int64Builder).AppendValues(values, nil)
		}
	case []int16:
		builder.(*array.Int16Builder).AppendValues(values, nil)
	default:
		for i := range slice.Len() {
			appendValue(builder, slice.Index(i))
		}
	}
}
