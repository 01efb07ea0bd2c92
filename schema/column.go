package schema

import (
	"reflect"
	"sync"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
)

// column is a tagged field of a record. Embedded structs are flattened.
type column struct {
	name  string
	index []int
}

var columnsByType sync.Map

func columnsOf(t reflect.Type) []column {
	if known, ok := columnsByType.Load(t); ok {
		return known.([]column)
	}
	var columns []column
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("col"); name != "" {
			columns = append(columns, column{name, field.Index})
		}
	}
	columnsByType.Store(t, columns)
	return columns
}

// Columns returns the fields of a record by column name.
func Columns(record Record) map[string]any {
	value := reflect.ValueOf(record)
	values := map[string]any{}
	for _, c := range columnsOf(value.Type()) {
		values[c.name] = value.FieldByIndex(c.index).Interface()
	}
	return values
}

var timeType = reflect.TypeFor[time.Time]()

var scalarTypes = map[reflect.Kind]arrow.DataType{
	reflect.Bool:    arrow.FixedWidthTypes.Boolean,
	reflect.Int16:   arrow.PrimitiveTypes.Int16,
	reflect.Int32:   arrow.PrimitiveTypes.Int32,
	reflect.Int64:   arrow.PrimitiveTypes.Int64,
	reflect.Uint32:  arrow.PrimitiveTypes.Uint32,
	reflect.Uint64:  arrow.PrimitiveTypes.Uint64,
	reflect.Float32: arrow.PrimitiveTypes.Float32,
	reflect.String:  arrow.BinaryTypes.String,
}

func arrowType(t reflect.Type) arrow.DataType {
	switch {
	case t == timeType:
		return arrow.FixedWidthTypes.Timestamp_us
	case t.Kind() == reflect.Pointer:
		return arrowType(t.Elem())
	case t.Kind() == reflect.Slice:
		return arrow.ListOf(arrowType(t.Elem()))
	case t.Kind() == reflect.Map:
		return arrow.MapOf(arrowType(t.Key()), arrowType(t.Elem()))
	case t.Kind() == reflect.Struct:
		return arrow.StructOf(arrowFields(t)...)
	case scalarTypes[t.Kind()] == nil:
		panic("schema: a record cannot hold " + t.String())
	}
	return scalarTypes[t.Kind()]
}

func arrowFields(t reflect.Type) []arrow.Field {
	var fields []arrow.Field
	for _, c := range columnsOf(t) {
		dataType := arrowType(t.FieldByIndex(c.index).Type)
		fields = append(fields, arrow.Field{Name: c.name, Type: dataType, Nullable: true})
	}
	return fields
}
