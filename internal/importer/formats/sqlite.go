package formats

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"syscall"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// A database's views are its author's code. It gets this much CPU time, which is many times what a real one needs.
const (
	sqliteTime      = 4 * time.Second
	sqliteTimePerMB = time.Second / 2
	sqliteValueSize = 64 << 20
)

// readSQLite opens a database for read, and interrupts whatever runs past its time or past the end of ctx.
func readSQLite(ctx context.Context, path string, read func(*sql.Conn) error) error {
	db, size, err := openReadOnly(path)
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	// The driver interrupts a query only until its first row, so this takes SQLite's own handle from it.
	var handle uintptr
	err = conn.Raw(func(driverConn any) error {
		handle = uintptr(reflect.ValueOf(driverConn).Elem().FieldByName("db").Uint())
		return nil
	})
	_, limitErr := sqlite.Limit(conn, sqlite3.SQLITE_LIMIT_LENGTH, sqliteValueSize)
	if err := errors.Join(err, limitErr); err != nil {
		return err
	}

	limit := sqliteTime + time.Duration(size>>20)*sqliteTimePerMB
	until := cpuTime() + limit
	done := make(chan struct{})
	var watching sync.WaitGroup
	defer watching.Wait()
	defer close(done)
	watching.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(50 * time.Millisecond):
			}
			if ctx.Err() != nil || cpuTime() > until {
				sqlite3.Xsqlite3_interrupt(nil, handle)
			}
		}
	})

	err = read(conn)
	if err != nil && cpuTime() > until {
		return fmt.Errorf("its views have not finished within %s, so they are not the profiler's own", limit)
	}
	return err
}

// cpuTime is the whole process's. Unlike the time of day, it stands still while a slow disk is read.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// openReadOnly leaves no file beside the database, unless a log there holds part of it. The size includes that log.
func openReadOnly(path string) (_ *sql.DB, size int64, _ error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, 0, err
	}

	options := "mode=ro&immutable=1"
	for _, suffix := range []string{"", "-wal", "-journal"} {
		if info, err := os.Stat(path + suffix); err == nil && info.Size() > 0 {
			size += info.Size()
			if suffix != "" {
				options = "mode=ro"
			}
		}
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
	return db, size, err
}
