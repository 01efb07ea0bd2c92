package tabular

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

func isNumber(oid uint32) bool {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID:
		return true
	}
	return false
}

// cell is a value as text. Postgres abbreviates booleans.
func cell(oid uint32, value []byte) string {
	if oid == pgtype.BoolOID && value != nil {
		return strconv.FormatBool(value[0] == 't')
	}
	return string(value)
}

// distinctNames numbers the repeats of a column's name, which readers of JSON and Parquet refuse or drop.
func distinctNames(fields []pgconn.FieldDescription) (names []string) {
	taken := map[string]bool{}
	for _, field := range fields {
		name := field.Name
		for n := 2; taken[strings.ToLower(name)]; n++ {
			name = fmt.Sprint(field.Name, "_", n)
		}
		taken[strings.ToLower(name)] = true
		names = append(names, name)
	}
	return names
}

func elementOID(types *pgtype.Map, oid uint32) (element uint32, isArray bool) {
	if known, ok := types.TypeForOID(oid); ok {
		if codec, ok := known.Codec.(*pgtype.ArrayCodec); ok {
			return codec.ElementType.OID, true
		}
	}
	return 0, false
}

// flatArray splits an array of one dimension into values, with nil for NULL.
func flatArray(types *pgtype.Map, value []byte) (values [][]byte, isFlat bool) {
	var array pgtype.Array[*string]
	if types.Scan(pgtype.TextArrayOID, pgx.TextFormatCode, value, &array) != nil || len(array.Dims) > 1 {
		return nil, false
	}
	values = make([][]byte, len(array.Elements))
	for i, element := range array.Elements {
		if element != nil {
			values[i] = []byte(*element)
		}
	}
	return values, true
}
