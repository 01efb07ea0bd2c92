package tabular

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/schema"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

const secondsInDay = 24 * 60 * 60

// A parquetType is how one of Postgres's types is declared and stored.
type parquetType struct {
	physical parquet.Type
	logical  schema.LogicalType
	values   valueBuffer
	length   int // a decimal's bytes
}

func newParquetType(types *pgtype.Map, oid uint32, modifier int32) parquetType {
	const signed = true
	plain := schema.NoLogicalType{}
	times := timeParser{types, oid}
	switch oid {
	case pgtype.BoolOID:
		return storedAs(parquet.Types.Boolean, plain, parseBool)
	case pgtype.Int2OID:
		return storedAs(parquet.Types.Int32, schema.NewIntLogicalType(16, signed), parseInt[int32])
	case pgtype.Int4OID:
		return storedAs(parquet.Types.Int32, schema.NewIntLogicalType(32, signed), parseInt[int32])
	case pgtype.Int8OID:
		return storedAs(parquet.Types.Int64, schema.NewIntLogicalType(64, signed), parseInt[int64])
	case pgtype.Float4OID:
		return storedAs(parquet.Types.Float, plain, parseFloat32)
	case pgtype.Float8OID:
		return storedAs(parquet.Types.Double, plain, parseFloat64)
	case pgtype.NumericOID:
		return decimalFor(modifier).parquetType()
	case pgtype.IntervalOID:
		return storedAs(parquet.Types.Double, plain, times.seconds)
	case pgtype.DateOID:
		return storedAs(parquet.Types.Int32, schema.DateLogicalType{}, times.days)
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		isUTC := oid == pgtype.TimestamptzOID
		logical := schema.NewTimestampLogicalTypeForce(isUTC, schema.TimeUnitMicros)
		return storedAs(parquet.Types.Int64, logical, times.microseconds)
	case pgtype.ByteaOID:
		return storedAs(parquet.Types.ByteArray, plain, parseBytea)
	default:
		return storedAs(parquet.Types.ByteArray, schema.StringLogicalType{}, copyText)
	}
}

// storedAs needs a parser whose result is the Go type of the physical one.
func storedAs[T any](physical parquet.Type, logical schema.LogicalType, parse func([]byte) (T, error)) parquetType {
	return parquetType{physical: physical, logical: logical, values: &bufferOf[T]{parse: parse}}
}

func parseBool(text []byte) (bool, error) { return strconv.ParseBool(string(text)) }

func parseInt[T int32 | int64](text []byte) (T, error) {
	number, err := strconv.ParseInt(string(text), 10, 64)
	return T(number), err
}

func parseFloat32(text []byte) (float32, error) {
	number, err := strconv.ParseFloat(string(text), 32)
	return float32(number), err
}

func parseFloat64(text []byte) (float64, error) { return strconv.ParseFloat(string(text), 64) }

func parseBytea(text []byte) (parquet.ByteArray, error) {
	return hex.AppendDecode([]byte{}, bytes.TrimPrefix(text, []byte(`\x`)))
}

// copyText copies, since the next row overwrites this one's bytes.
func copyText(text []byte) (parquet.ByteArray, error) { return bytes.Clone(text), nil }

type timeParser struct {
	types *pgtype.Map
	oid   uint32
}

func (p timeParser) microseconds(text []byte) (int64, error) {
	var moment time.Time
	err := p.types.Scan(p.oid, pgx.TextFormatCode, text, &moment)
	return moment.UnixMicro(), err
}

func (p timeParser) days(text []byte) (int32, error) {
	var midnight time.Time
	err := p.types.Scan(p.oid, pgx.TextFormatCode, text, &midnight)
	return int32(midnight.Unix() / secondsInDay), err
}

// seconds reads an interval, with Postgres's own lengths of a year and a month.
func (p timeParser) seconds(text []byte) (float64, error) {
	var span pgtype.Interval
	err := p.types.Scan(p.oid, pgx.TextFormatCode, text, &span)
	years, months := span.Months/12, span.Months%12
	days := 365.25*float64(years) + 30*float64(months) + float64(span.Days)
	return secondsInDay*days + float64(span.Microseconds)/1e6, err
}

// A decimal is stored as its digits without the point, as one big-endian integer in two's complement.
type decimal struct {
	precision, scale int32
	limit            *big.Int // the first integer with too many digits
	length           int      // in bytes
}

// decimalFor takes the size that a numeric column was declared with, if readers of Parquet accept it.
func decimalFor(modifier int32) decimal {
	const header, maxPrecision = 4, 38
	precision := (modifier - header) >> 16
	scale := (modifier - header) & 0xffff
	if modifier <= 0 || precision > maxPrecision || scale > precision {
		// A sum of nanoseconds has no declared size, and is too long for a float.
		precision, scale = maxPrecision, 12
	}

	limit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(precision)), nil)
	bitsWithSign := limit.BitLen() + 1
	return decimal{precision: precision, scale: scale, limit: limit, length: (bitsWithSign + 7) / 8}
}

func (d decimal) parquetType() parquetType {
	stored := storedAs(parquet.Types.FixedLenByteArray, schema.NewDecimalLogicalType(d.precision, d.scale), d.parse)
	stored.length = d.length
	return stored
}

// parse rounds in decimal, so that no digit passes through a binary float.
func (d decimal) parse(text []byte) (parquet.FixedLenByteArray, error) {
	exact, isFinite := new(big.Rat).SetString(string(text))
	if !isFinite {
		return nil, errors.New("it is not a finite number")
	}
	rounded := exact.FloatString(int(d.scale))
	digits, _ := new(big.Int).SetString(strings.Replace(rounded, ".", "", 1), 10)
	if digits.CmpAbs(d.limit) >= 0 {
		return nil, fmt.Errorf("it does not fit decimal(%d, %d)", d.precision, d.scale)
	}

	if digits.Sign() < 0 {
		modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*d.length))
		digits.Add(digits, modulus)
	}
	return digits.FillBytes(make([]byte, d.length)), nil
}
