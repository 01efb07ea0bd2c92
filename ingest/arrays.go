package ingest

import (
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgtype"
)

// A numberArray writes a slice in one step. pgx looks up a plan and allocates for every
// element, and the small arrays inside totals, shapes and samples are most of what is stored.
type numberArray[T int16 | int64 | float32] struct {
	pgtype.Codec
	element uint32
}

// speedUpArrays must come after the composite types are loaded, which brings these types along.
func speedUpArrays(types *pgtype.Map) {
	replaceCodec[int16](types, pgtype.Int2ArrayOID, pgtype.Int2OID)
	replaceCodec[int64](types, pgtype.Int8ArrayOID, pgtype.Int8OID)
	replaceCodec[float32](types, pgtype.Float4ArrayOID, pgtype.Float4OID)
}

func replaceCodec[T int16 | int64 | float32](types *pgtype.Map, array, element uint32) {
	known, _ := types.TypeForOID(array)
	codec := numberArray[T]{Codec: known.Codec, element: element}
	types.RegisterType(&pgtype.Type{Name: known.Name, OID: array, Codec: codec})
}

func (a numberArray[T]) PlanEncode(types *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, fits := value.([]T); fits && format == pgtype.BinaryFormatCode {
		return a
	}
	return a.Codec.PlanEncode(types, oid, format, value)
}

func (a numberArray[T]) Encode(value any, out []byte) (_ []byte, err error) {
	numbers := value.([]T)
	if numbers == nil {
		return nil, nil
	}

	const dimensions, hasNulls, lowerBound = 1, 0, 1
	for _, word := range []uint32{dimensions, hasNulls, a.element, uint32(len(numbers)), lowerBound} {
		out = binary.BigEndian.AppendUint32(out, word)
	}

	for i := range numbers {
		out = binary.BigEndian.AppendUint32(out, uint32(binary.Size(&numbers[i])))
		out, err = binary.Append(out, binary.BigEndian, &numbers[i])
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}
