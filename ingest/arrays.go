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
	const nullLength = math.MaxUint32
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
		for i := 0; i < slice.Len() && err == nil; i++ {
			out, err = write.asPart(out, slice.Index(i))
		}
		return out, err
	}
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
