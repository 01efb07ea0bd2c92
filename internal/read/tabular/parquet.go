package tabular

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// rowGroupBytes bounds the rows that are held at once.
const rowGroupBytes = 32 << 20

// writeParquet writes a row group at a time. After an error it writes no footer, so no reader takes the file for whole.
func writeParquet(out io.Writer, rows pgx.Rows) error {
	types := rows.Conn().TypeMap()
	var fields []arrow.Field
	for i, name := range distinctNames(rows.FieldDescriptions()) {
		field := rows.FieldDescriptions()[i]
		fields = append(fields, arrow.Field{Name: name, Type: parquetType(types, field.DataTypeOID, field.TypeModifier), Nullable: true})
	}
	layout := arrow.NewSchema(fields, nil)
	writer, err := pqarrow.NewFileWriter(layout, out, parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy)), pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	group, held := array.NewRecordBuilder(memory.DefaultAllocator, layout), 0
	for rows.Next() {
		for i, value := range rows.RawValues() {
			if err := appendCell(group.Field(i), types, rows.FieldDescriptions()[i].DataTypeOID, value); err != nil {
				return fmt.Errorf("write %.40q of column %s as Parquet: %w; cast the column to float8 or text", value, fields[i].Name, err)
			}
			held += 8 + len(value)
		}
		if held > rowGroupBytes {
			if err := writer.Write(group.NewRecord()); err != nil {
				return err
			}
			held = 0
		}
	}
	if err = rows.Err(); err == nil && held > 0 {
		err = writer.Write(group.NewRecord())
	}
	if err != nil {
		return err
	}
	return writer.Close()
}

var parquetTypes = map[uint32]arrow.DataType{
	pgtype.BoolOID:        arrow.FixedWidthTypes.Boolean,
	pgtype.Int2OID:        arrow.PrimitiveTypes.Int16,
	pgtype.Int4OID:        arrow.PrimitiveTypes.Int32,
	pgtype.Int8OID:        arrow.PrimitiveTypes.Int64,
	pgtype.Float4OID:      arrow.PrimitiveTypes.Float32,
	pgtype.Float8OID:      arrow.PrimitiveTypes.Float64,
	pgtype.IntervalOID:    arrow.PrimitiveTypes.Float64, // seconds
	pgtype.DateOID:        arrow.FixedWidthTypes.Date32,
	pgtype.TimestamptzOID: arrow.FixedWidthTypes.Timestamp_us,
	pgtype.TimestampOID:   &arrow.TimestampType{Unit: arrow.Microsecond},
	pgtype.ByteaOID:       arrow.BinaryTypes.Binary,
}

func parquetType(types *pgtype.Map, oid uint32, modifier int32) arrow.DataType {
	if element, ok := elementOID(types, oid); ok {
		return arrow.ListOf(parquetType(types, element, modifier))
	}
	if oid == pgtype.NumericOID {
		if precision, scale := (modifier-4)>>16, (modifier-4)&0xffff; modifier > 0 && precision <= 38 && scale <= precision {
			return &arrow.Decimal128Type{Precision: precision, Scale: scale}
		}
		// A sum of nanoseconds has no declared size, and is too long for a float.
		return &arrow.Decimal128Type{Precision: 38, Scale: 12}
	}
	if known, ok := parquetTypes[oid]; ok {
		return known
	}
	return arrow.BinaryTypes.String
}

func appendCell(column array.Builder, types *pgtype.Map, oid uint32, value []byte) (err error) {
	scan := func(into any) error { return types.Scan(oid, pgx.TextFormatCode, value, into) }
	if value == nil {
		column.AppendNull()
		return nil
	}
	if oid == pgtype.IntervalOID {
		var span pgtype.Interval
		err = scan(&span)
		// Postgres's own lengths of a year and a month.
		days := 365.25*float64(span.Months/12) + 30*float64(span.Months%12) + float64(span.Days)
		column.(*array.Float64Builder).Append(86400*days + float64(span.Microseconds)/1e6)
		return err
	}
	var moment time.Time
	switch b := column.(type) {
	case *array.StringBuilder:
		b.BinaryBuilder.Append(value)
	case *array.BinaryBuilder:
		value, err = hex.AppendDecode(nil, value[min(len(`\x`), len(value)):])
		b.Append(value)
	case *array.TimestampBuilder:
		err = scan(&moment)
		b.Append(arrow.Timestamp(moment.UnixMicro()))
	case *array.Date32Builder:
		err = scan(&moment)
		b.Append(arrow.Date32FromTime(moment))
	case *array.Decimal128Builder:
		return appendDecimal(b, string(value))
	case *array.ListBuilder:
		elements, isFlat := flatArray(types, value)
		if !isFlat {
			return errors.New("it is not a flat array")
		}
		b.Append(true)
		oid, _ = elementOID(types, oid)
		for _, element := range elements {
			err = errors.Join(err, appendCell(b.ValueBuilder(), types, oid, element))
		}
	default:
		err = column.AppendValueFromString(string(value))
	}
	return err
}

// appendDecimal rounds in decimal. Arrow's own parser goes through a binary float.
func appendDecimal(b *array.Decimal128Builder, text string) error {
	size := b.Type().(*arrow.Decimal128Type)
	exact, ok := new(big.Rat).SetString(text)
	if !ok {
		return errors.New("it is not a finite number")
	}
	digits, _ := new(big.Int).SetString(strings.Replace(exact.FloatString(int(size.Scale)), ".", "", 1), 10)
	if digits.BitLen() > 127 || !decimal128.FromBigInt(digits).FitsInPrecision(size.Precision) {
		return fmt.Errorf("it does not fit %v", size)
	}
	b.Append(decimal128.FromBigInt(digits))
	return nil
}
