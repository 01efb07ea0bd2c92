package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
)

// maxExpansion bounds the memory that a message may take for each of its bytes. Without it
// a few bytes could stand for millions of records that have no column.
const maxExpansion = 32

// Check verifies a message's size and checksum.
func Check(message []byte) error {
	end := len(message) - crc32.Size
	switch {
	case len(message) > MaxMessageBytes:
		return fmt.Errorf("oversized: %d bytes, and the limit is %d", len(message), MaxMessageBytes)
	case end <= 0 || binary.LittleEndian.Uint32(message[end:]) != crc32.Checksum(message[:end], castagnoli):
		return errors.New("corrupt: the checksum does not match")
	}
	return nil
}

// Decode reads a message, whatever its bytes. Columns are matched by name: one
// that T lacks is ignored, and one that the message lacks is left unknown.
func Decode[T Record](message []byte) (batch Batch, records []T, err error) {
	if err := Check(message); err != nil {
		return Batch{}, nil, err
	}

	// Arrow's reader, checkFrames and decoder all report a bad offset or type by panicking.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
		if err != nil {
			batch, records, err = Batch{}, nil, fmt.Errorf("malformed: %w", err)
		}
	}()

	reader, err := ipc.NewReaderFromMessageReader(checkFrames(message[:len(message)-crc32.Size]))
	if err != nil {
		return batch, nil, err
	}
	var zero T
	batch, err = parseBatch(reader.Schema().Metadata(), zero.Kind())
	if err != nil {
		return batch, nil, err
	}

	rows, err := reader.Read()
	if err != nil {
		return batch, nil, err
	}
	require(rows.NumRows() <= maxRows, "too many records")
	d := decoder{budget: maxExpansion*len(message) + 64<<10, sent: map[*array.Struct][]sentColumn{}}
	d.slice(reflect.ValueOf(&records).Elem(), array.RecordToStructArray(rows), 0, int(rows.NumRows()))
	return batch, records, nil
}

// A decoder copies Arrow arrays into records. Its budget is the bytes that it may still allocate.
type decoder struct {
	budget int
	sent   map[*array.Struct][]sentColumn // so that names are matched once for all of an array's structs
}

// A sentColumn is a field of a struct, and the array that holds its values.
type sentColumn struct {
	index  []int
	values arrow.Array
}

func (d *decoder) spend(bytes int) {
	d.budget -= bytes
	require(bytes >= 0 && d.budget >= 0, "it holds more values than its size allows")
}

// slice fills v with the elements [from, to) of source.
func (d *decoder) slice(v reflect.Value, source arrow.Array, from, to int) {
	require(0 <= from && from <= to && to <= source.Len(), "a list reaches outside its values")
	d.spend((to - from) * int(v.Type().Elem().Size()))
	switch values := v.Addr().Interface().(type) {
	case *[]int64:
		if narrow, isNarrow := source.(*array.Uint32); isNarrow {
			*values = converted[int64](narrow.Uint32Values()[from:to])
		} else {
			*values = part(source.(*array.Int64).Int64Values(), from, to)
		}
	case *[]int16:
		*values = part(source.(*array.Int16).Int16Values(), from, to)
	case *[]float32:
		*values = part(source.(*array.Float32).Float32Values(), from, to)
	default:
		v.Set(reflect.MakeSlice(v.Type(), to-from, to-from))
		for i := from; i < to; i++ {
			d.value(v.Index(i-from), source, i)
		}
	}
}

// part shares memory with the reader's own copy of the message. An empty list is not an unknown one.
func part[T any](values []T, from, to int) []T {
	if from == to {
		return []T{}
	}
	return values[from:to:to]
}

func (d *decoder) value(v reflect.Value, source arrow.Array, i int) {
	if source.IsNull(i) {
		return
	}
	if v.Kind() == reflect.Pointer {
		d.spend(int(v.Type().Elem().Size()))
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(source.(*array.Boolean).Value(i))
	case reflect.Int16:
		v.SetInt(int64(source.(*array.Int16).Value(i)))
	case reflect.Int32:
		v.SetInt(int64(source.(*array.Int32).Value(i)))
	case reflect.Int64:
		v.SetInt(source.(*array.Int64).Value(i))
	case reflect.Uint32:
		v.SetUint(uint64(source.(*array.Uint32).Value(i)))
	case reflect.Uint64:
		v.SetUint(source.(*array.Uint64).Value(i))
	case reflect.Float32:
		v.SetFloat(float64(source.(*array.Float32).Value(i)))
	case reflect.String:
		v.SetString(d.text(source, i))
	case reflect.Slice:
		list := source.(*array.List)
		from, to := list.ValueOffsets(i)
		d.slice(v, list.ListValues(), int(from), int(to))
	case reflect.Map:
		pairs := source.(*array.Map)
		from, to := pairs.ValueOffsets(i)
		values := map[string]string{}
		for pair := int(from); pair < int(to); pair++ {
			key := d.text(pairs.Keys(), pair)
			values[key] = d.text(pairs.Items(), pair)
		}
		v.Set(reflect.ValueOf(values))
	case reflect.Struct:
		d.fields(v, source, i)
	}
}

func (d *decoder) fields(v reflect.Value, source arrow.Array, i int) {
	if v.Type() == timeType {
		stamps := source.(*array.Timestamp)
		require(stamps.DataType().(*arrow.TimestampType).Unit == arrow.Microsecond, "a time is not in microseconds")
		v.Set(reflect.ValueOf(time.UnixMicro(int64(stamps.Value(i))).UTC()))
		return
	}
	for _, c := range d.columns(v.Type(), source.(*array.Struct)) {
		d.value(v.FieldByIndex(c.index), c.values, i)
	}
}

func (d *decoder) columns(t reflect.Type, structs *array.Struct) []sentColumn {
	columns, isMatched := d.sent[structs]
	if isMatched {
		return columns
	}

	layout := structs.DataType().(*arrow.StructType)
	for _, c := range columnsOf(t) {
		if at, isSent := layout.FieldIdx(c.name); isSent {
			columns = append(columns, sentColumn{c.index, structs.Field(at)})
		}
	}
	d.sent[structs] = columns
	return columns
}

func (d *decoder) text(source arrow.Array, i int) string {
	text := source.(*array.String).Value(i)
	d.spend(len(text) + 16)
	return Text(strings.Clone(text))
}
