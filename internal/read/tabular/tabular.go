// Package tabular runs a query read-only and writes its result in one of several formats.
package tabular

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"golang.org/x/term"

	"github.com/gpuledger/gpuledger/internal/read/viewer"
	"github.com/gpuledger/gpuledger/internal/text/terminal"
)

// A format writes rows whose values are in Postgres's text form.
type format func(out io.Writer, rows pgx.Rows) error

var formats = map[string]format{"table": writeTable, "csv": writeCSV, "json": writeJSON, "parquet": writeParquet}

// Formats lists the formats' names.
func Formats() string { return strings.Join(slices.Sorted(maps.Keys(formats)), ", ") }

// Query runs one statement in the transaction of viewer.Begin, or else in a read-only one, and writes its rows.
// The transaction ends with the last row, so output that is still unread then holds no lock.
func Query(ctx context.Context, out io.Writer, db *pgx.Conn, format, sql string, args ...any) error {
	write, known := formats[strings.ToLower(format)]
	if !known {
		return fmt.Errorf("format %q is unknown: choose from %s", format, Formats())
	}

	buffered := bufio.NewWriterSize(out, 64<<10)
	var sink io.Writer = buffered
	if isTerminal(out) {
		if strings.EqualFold(format, "parquet") {
			return errors.New("a terminal cannot show Parquet: add > FILE.parquet")
		}
		sink = printableLines{buffered}
	}

	endTransaction := func() { viewer.End(ctx, db) }
	defer endTransaction()
	if err := viewer.Join(ctx, db); err != nil {
		return err
	}

	// This protocol takes one statement only, so none can follow a COMMIT.
	options := []any{pgx.QueryExecModeDescribeExec, pgx.QueryResultFormats{pgx.TextFormatCode}}
	rows, err := db.Query(ctx, sql, append(options, args...)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if len(rows.FieldDescriptions()) == 0 {
		rows.Close()
		return cmp.Or(rows.Err(), errors.New("the statement gives no columns: write a SELECT"))
	}

	if err := write(sink, endingRows{rows, endTransaction}); err != nil {
		if db.PgConn().IsBusy() { // Closing the rows would wait for all that are left.
			_ = db.PgConn().CancelRequest(ctx)
		}
		return err
	}
	return buffered.Flush()
}

func isTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// endingRows are rows that call end after the last one.
type endingRows struct {
	pgx.Rows
	end func()
}

func (r endingRows) Next() bool {
	hasNext := r.Rows.Next()
	if !hasNext {
		r.end()
	}
	return hasNext
}

// printableLines guards a terminal. The formats write whole characters at a time.
type printableLines struct{ io.Writer }

func (w printableLines) Write(p []byte) (int, error) {
	lines := strings.Split(string(p), "\n")
	for i, line := range lines {
		lines[i] = terminal.Printable(line)
	}
	_, err := io.WriteString(w.Writer, strings.Join(lines, "\n"))
	return len(p), err
}
