package tabular

import (
	"errors"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

const noFieldID = -1

// Parquet stores only the values that are there. A definition level says how far each cell or element is defined.
const (
	nullCell     = 0
	presentValue = 1

	emptyList      = 1
	nullElement    = 2
	presentElement = 3
)

// A repetition level says where each element of a list belongs.
const (
	startsRow     = 0
	continuesList = 1
)

// A parquetColumn holds one column's cells until their row group is written.
type parquetColumn struct {
	parquetType
	name        string
	types       *pgtype.Map
	isList      bool
	definitions []int16
	repetitions []int16 // only for a list
}

func newParquetColumn(types *pgtype.Map, name string, field pgconn.FieldDescription) *parquetColumn {
	oid, isList := elementOID(types, field.DataTypeOID)
	if !isList {
		oid = field.DataTypeOID
	}
	return &parquetColumn{
		parquetType: newParquetType(types, oid, field.TypeModifier),
		name:        name,
		types:       types,
		isList:      isList,
	}
}

func (c *parquetColumn) node() (schema.Node, error) {
	optional := parquet.Repetitions.Optional
	node, err := schema.NewPrimitiveNodeLogical(c.name, optional, c.logical, c.physical, c.length, noFieldID)
	if err != nil || !c.isList {
		return node, err
	}
	return schema.ListOf(node, optional, noFieldID)
}

// add takes a cell in Postgres's text form, or nil for NULL.
func (c *parquetColumn) add(cell []byte) error {
	switch {
	case c.isList:
		return c.addList(cell)
	case cell == nil:
		c.definitions = append(c.definitions, nullCell)
		return nil
	default:
		c.definitions = append(c.definitions, presentValue)
		return c.values.add(cell)
	}
}

func (c *parquetColumn) addList(cell []byte) error {
	if cell == nil {
		c.addLevels(nullCell, startsRow)
		return nil
	}
	elements, isFlat := flatArray(c.types, cell)
	if !isFlat {
		return errors.New("it is not a flat array")
	}
	if len(elements) == 0 {
		c.addLevels(emptyList, startsRow)
		return nil
	}

	repetition := int16(startsRow)
	for _, element := range elements {
		if element == nil {
			c.addLevels(nullElement, repetition)
		} else {
			c.addLevels(presentElement, repetition)
			if err := c.values.add(element); err != nil {
				return err
			}
		}
		repetition = continuesList
	}
	return nil
}

func (c *parquetColumn) addLevels(definition, repetition int16) {
	c.definitions = append(c.definitions, definition)
	c.repetitions = append(c.repetitions, repetition)
}

// flush writes the cells that are held, and forgets them.
func (c *parquetColumn) flush(chunk file.ColumnChunkWriter) error {
	err := c.values.flush(chunk, c.definitions, c.repetitions)
	c.definitions = c.definitions[:0]
	c.repetitions = c.repetitions[:0]
	return err
}

// A valueBuffer holds a column's values in one of Parquet's physical types.
type valueBuffer interface {
	add(text []byte) error
	flush(chunk file.ColumnChunkWriter, definitions, repetitions []int16) error
}

type bufferOf[T any] struct {
	parse  func(text []byte) (T, error)
	values []T
}

func (b *bufferOf[T]) add(text []byte) error {
	value, err := b.parse(text)
	b.values = append(b.values, value)
	return err
}

func (b *bufferOf[T]) flush(chunk file.ColumnChunkWriter, definitions, repetitions []int16) error {
	type batchWriter interface {
		WriteBatch(values []T, definitions, repetitions []int16) (int64, error)
	}
	_, err := chunk.(batchWriter).WriteBatch(b.values, definitions, repetitions)
	b.values = nil
	return err
}
