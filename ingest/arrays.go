package ingest

import (
	"encoding/binary"
	"math"
	"reflect"

	"github.com/jackc/pgx/v5/pgtype"
)

// Arrays of totals, shapes and series are most of what is stored. pgx looks up a plan and allocates for each of
// their numbers. An arrayCodec writes them by a plan that it makes once.
type arrayCodec struct{ *pgtype.ArrayCodec }

// speedUpArrays gives those of the types that are arrays an arrayCodec.
func speedUpArrays(types *pgtype.Map, loaded []*pgtype.Type) {
	for _, t := range loaded {
		if codec, isArray := t.Codec.(*pgtype.ArrayCodec); isArray {
			types.RegisterType(&pgtype.Type{Name: t.Name, OID: t.OID, Codec: arrayCodec{codec}})
		}
	}
}

func (c arrayCodec) PlanEncode(types *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	from := reflect.TypeOf(value)
	if format != pgtype.BinaryFormatCode || from.Kind() != reflect.Slice {
		return c.ArrayCodec.PlanEncode(types, oid, format, value)
	}
	return arrayWriter(types, from, c.ElementType)
}

// A writer appends a value in Postgres's binary format. As in pgx, it returns nil for NULL.
type writer func(out []byte, value reflect.Value) ([]byte, error)

func (write writer) Encode(value any, out []byte) ([]byte, error) {
	return write(out, reflect.ValueOf(value))
}

// asPart writes a part of an array or a row, which has its length in front.
func (write writer) asPart(out []byte, value reflect.Value) ([]byte, error) {
	out = binary.BigEndian.AppendUint32(out, nullLength)
	filled, err := write(out, value)
	if filled == nil {
		return out, err
	}
	binary.BigEndian.PutUint32(filled[len(out)-4:], uint32(len(filled)-len(out)))
	return filled, err
}

func writerFor(types *pgtype.Map, from reflect.Type, to *pgtype.Type) writer {
	switch codec := to.Codec.(type) {
	case arrayCodec:
		return arrayWriter(types, from, codec.ElementType)
	case *pgtype.ArrayCodec:
		return arrayWriter(types, from, codec.ElementType)
	case *pgtype.CompositeCodec:
		return rowWriter(types, from, codec.Fields)
	}

	switch kind := from.Kind(); {
	case kind == reflect.Pointer:
		write := writerFor(types, from.Elem(), to)
		return func(out []byte, pointer reflect.Value) ([]byte, error) {
			if pointer.IsNil() {
				return nil, nil
			}
			return write(out, pointer.Elem())
		}
	case kind == reflect.Int16 && to.OID == pgtype.Int2OID:
		return func(out []byte, n reflect.Value) ([]byte, error) {
			return binary.BigEndian.AppendUint16(out, uint16(n.Int())), nil
		}
	case kind == reflect.Int32 && to.OID == pgtype.Int4OID:
		return func(out []byte, n reflect.Value) ([]byte, error) {
			return binary.BigEndian.AppendUint32(out, uint32(n.Int())), nil
		}
	case kind == reflect.Int64 && to.OID == pgtype.Int8OID:
		return func(out []byte, n reflect.Value) ([]byte, error) {
			return binary.BigEndian.AppendUint64(out, uint64(n.Int())), nil
		}
	case kind == reflect.Uint64 && to.OID == pgtype.NumericOID:
		return func(out []byte, n reflect.Value) ([]byte, error) { return appendNumeric(out, n.Uint()), nil }
	case kind == reflect.Float32 && to.OID == pgtype.Float4OID:
		return func(out []byte, n reflect.Value) ([]byte, error) {
			return binary.BigEndian.AppendUint32(out, math.Float32bits(float32(n.Float()))), nil
		}
	}
	return func(out []byte, value reflect.Value) ([]byte, error) {
		return types.Encode(to.OID, pgtype.BinaryFormatCode, value.Interface(), out)
	}
}

func arrayWriter(types *pgtype.Map, from reflect.Type, element *pgtype.Type) writer {
	write := writerFor(types, from.Elem(), element)
	return func(out []byte, slice reflect.Value) (_ []byte, err error) {
		if slice.IsNil() {
			return nil, nil
		}

		// Postgres ignores the flag for NULLs, and goes by the elements' lengths.
		const dimensions, hasNulls, lowerBound = 1, 0, 1
		for _, word := range [...]uint32{dimensions, hasNulls, element.OID, uint32(slice.Len()), lowerBound} {
			out = binary.BigEndian.AppendUint32(out, word)
		}
		if out, isDone := appendNumbers(out, slice, element.OID); isDone {
			return out, nil
		}
		for i := 0; i < slice.Len() && err == nil; i++ {
			out, err = write.asPart(out, slice.Index(i))
		}
		return out, err
	}
}

// appendNumbers writes the elements of the commonest arrays with no call for each.
func appendNumbers(out []byte, slice reflect.Value, element uint32) (_ []byte, isDone bool) {
	order := binary.BigEndian
	if numbers, ok := reflect.TypeAssert[[]int16](slice); ok && element == pgtype.Int2OID {
		for _, n := range numbers {
			out = order.AppendUint16(order.AppendUint32(out, 2), uint16(n))
		}
		return out, true
	}
	if numbers, ok := reflect.TypeAssert[[]int64](slice); ok && element == pgtype.Int8OID {
		for _, n := range numbers {
			out = order.AppendUint64(order.AppendUint32(out, 8), uint64(n))
		}
		return out, true
	}
	if numbers, ok := reflect.TypeAssert[[]float32](slice); ok && element == pgtype.Float4OID {
		for _, n := range numbers {
			out = order.AppendUint32(order.AppendUint32(out, 4), math.Float32bits(n))
		}
		return out, true
	}
	return out, false
}

// appendNumeric writes all five digits in base 10,000. Postgres drops the zeros at either end.
func appendNumeric(out []byte, n uint64) []byte {
	const digits, weightOfFirst, positive, scale = 5, 4, 0, 0
	for _, word := range [...]uint64{
		digits, weightOfFirst, positive, scale, n / 1e16, n / 1e12 % 1e4, n / 1e8 % 1e4, n / 1e4 % 1e4, n % 1e4,
	} {
		out = binary.BigEndian.AppendUint16(out, uint16(word))
	}
	return out
}

// rowWriter takes a struct whose fields are in the order of the type's.
func rowWriter(types *pgtype.Map, from reflect.Type, fields []pgtype.CompositeCodecField) writer {
	writers := make([]writer, len(fields))
	for i, field := range fields {
		writers[i] = writerFor(types, from.Field(i).Type, field.Type)
	}
	return func(out []byte, record reflect.Value) (_ []byte, err error) {
		out = binary.BigEndian.AppendUint32(out, uint32(len(fields)))
		for i := 0; i < len(fields) && err == nil; i++ {
			out = binary.BigEndian.AppendUint32(out, fields[i].Type.OID)
			out, err = writers[i].asPart(out, record.Field(i))
		}
		return out, err
	}
}
