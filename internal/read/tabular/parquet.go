package tabular

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"
	"github.com/jackc/pgx/v5"
)

const (
	// rowGroupBytes bounds the rows that are held at once.
	rowGroupBytes = 32 << 20
	// cellBytes is what a cell counts for beside its text.
	cellBytes = 8
)

// writeParquet writes a row group at a time. After an error it writes no footer, so no reader takes the file for whole.
//
// It uses Parquet's own writer, since package pqarrow would link arrow/compute, which is large.
func writeParquet(out io.Writer, rows pgx.Rows) error {
	var columns []*parquetColumn
	fields := rows.FieldDescriptions()
	for i, name := range distinctNames(fields) {
		columns = append(columns, newParquetColumn(rows.Conn().TypeMap(), name, fields[i]))
	}
	writer, err := newParquetWriter(out, columns)
	if err != nil {
		return err
	}

	held := 0
	for rows.Next() {
		for i, value := range rows.RawValues() {
			if err := columns[i].add(value); err != nil {
				return fmt.Errorf("write %.40q of column %s as Parquet: %w; cast the column to float8 or text",
					value, columns[i].name, err)
			}
			held += cellBytes + len(value)
		}
		if held > rowGroupBytes {
			if err := writeRowGroup(writer, columns); err != nil {
				return err
			}
			held = 0
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}

	if held > 0 {
		if err := writeRowGroup(writer, columns); err != nil {
			return err
		}
	}
	return writer.FlushWithFooter() // Close does the same, but drops the error
}

func newParquetWriter(out io.Writer, columns []*parquetColumn) (*file.Writer, error) {
	var nodes schema.FieldList
	for _, column := range columns {
		node, err := column.node()
		if err != nil {
			return nil, fmt.Errorf("declare column %s in Parquet: %w", column.name, err)
		}
		nodes = append(nodes, node)
	}

	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))
	root, err := schema.NewGroupNode(properties.RootName(), properties.RootRepetition(), nodes, noFieldID)
	if err != nil {
		return nil, err
	}
	return file.NewParquetWriter(out, root, file.WithWriterProps(properties)), nil
}

func writeRowGroup(writer *file.Writer, columns []*parquetColumn) error {
	group := writer.AppendRowGroup()
	for _, column := range columns {
		chunk, err := group.NextColumn()
		if err != nil {
			return err
		}
		if err := errors.Join(column.flush(chunk), chunk.Close()); err != nil {
			return fmt.Errorf("write column %s as Parquet: %w", column.name, err)
		}
	}
	return group.Close()
}
