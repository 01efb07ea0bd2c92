// Package tabular runs a query read-only and writes its result in one of several formats.
package tabular

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// A format writes rows whose values are in Postgres's text form.
type format func(out io.Writer, rows pgx.Rows) error

var formats = map[string]format{"table": writeTable, "csv": writeCSV, "json": writeJSON, "parquet": writeParquet}

// Formats lists the formats' names.
func Formats() string { return strings.Join(slices.Sorted(maps.Keys(formats)), ", ") }

// Query runs one statement in a read-only transaction, and writes its rows.
func Query(ctx context.Context, out io.Writer, db *pgx.Conn, format, sql string, args ...any) error {
	write, known := formats[strings.ToLower(format)]
	if !known {
		return fmt.Errorf("format %q is unknown: choose from %s", format, Formats())
	}
	tx, err := db.BeginTx(ctx, pgx.TxOptions{AccessMode: pgx.ReadOnly})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback(ctx) }()
	// This protocol takes one statement only, so none can follow a COMMIT.
	rows, err := tx.Query(ctx, sql, append([]any{pgx.QueryExecModeDescribeExec, pgx.QueryResultFormats{pgx.TextFormatCode}}, args...)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	buffered := bufio.NewWriterSize(out, 64<<10)
	if err := write(buffered, rows); err != nil {
		return err
	}
	return buffered.Flush()
}

func isNumber(oid uint32) bool {
	return slices.Contains([]uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID}, oid)
}

// cell is a value as text. Postgres abbreviates booleans.
func cell(oid uint32, value []byte) string {
	if oid == pgtype.BoolOID && value != nil {
		return fmt.Sprint(value[0] == 't')
	}
	return string(value)
}
