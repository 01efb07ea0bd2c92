package formats

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
)

// readDatabase tells the profilers' SQLite databases apart by their tables.
func (f *File) readDatabase(
	ctx context.Context, content io.Reader, path string, progress func(done, total int64),
) error {
	if path == "" { // SQLite needs a file that it can seek in.
		copied, err := os.CreateTemp("", "gpuledger-import-")
		if err != nil {
			return err
		}
		path = copied.Name()
		defer os.Remove(path)
		_, err = io.Copy(copied, content)
		if err := errors.Join(err, copied.Close()); err != nil {
			return fmt.Errorf("unpack the database into %s: %w", path, err)
		}
	}

	return readSQLite(ctx, path, func(db *sql.Conn) error {
		has := map[string]bool{}
		err := eachRecord(ctx, db, "sqlite_master", func(row record) error {
			has[row["name"]] = true
			return nil
		})
		switch {
		case err != nil:
			return fmt.Errorf("%w: the database is damaged, cut short or still being written", err)
		case has["KERN"] || has["A"]:
			return refusal{ErrNoLaunches, "this is rocprof v1's working database: import the results.csv beside it"}
		case has["rocpd_op"]:
			return f.readRpd(ctx, db, progress)
		case has["kernels"]:
			return f.readRocpd(ctx, db, has, progress)
		}
		return fmt.Errorf("%w: the database is neither rocprofv3's nor rocmProfileData's", ErrUnknown)
	})
}

// eachRow runs a query of about total rows.
func eachRow(
	ctx context.Context, db *sql.Conn, query string, total int64,
	progress func(done, total int64), yield func(*sql.Rows) error,
) error {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()

	var done int64
	for err == nil && rows.Next() {
		err = yield(rows)
		done++
		if progress != nil && done%4096 == 0 {
			progress(done, total)
		}
	}
	if err := cmp.Or(err, rows.Err()); err != nil {
		return fmt.Errorf("row %d: %w", done, err)
	}
	return nil
}

// record is a row by column name. The small tables are read this way because their columns vary by release.
type record map[string]string

func eachRecord(ctx context.Context, db *sql.Conn, table string, yield func(record) error) error {
	rows, err := db.QueryContext(ctx, "SELECT * FROM "+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	values := make([]any, len(columns))
	for i := range values {
		values[i] = new(sql.NullString)
	}
	for rows.Next() {
		if err := rows.Scan(values...); err != nil {
			return err
		}
		row := record{}
		for i, column := range columns {
			row[column] = values[i].(*sql.NullString).String
		}
		if err := yield(row); err != nil {
			return err
		}
	}
	return rows.Err()
}
