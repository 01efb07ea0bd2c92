package formats

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

//go:embed rocpd_kernels.sql
var rocpdKernels string

// readRocpd reads rocprofv3's SQLite database through the views that it ships.
func (f *File) readRocpd(ctx context.Context, content io.Reader, path string, progress func(done, total int64)) error {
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
		r := rocpdReader{File: f, db: db, has: map[string]bool{}}
		return r.read(ctx, progress)
	})
}

func (r *rocpdReader) read(ctx context.Context, progress func(done, total int64)) error {
	err := r.each(ctx, "sqlite_master", func(row record) error {
		r.has[row["name"]] = true
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w: the database is damaged, cut short or still being written", err)
	}
	switch {
	case r.has["KERN"] || r.has["A"]:
		return fmt.Errorf("%w: it is rocprof's working database; import the CSV file beside it", ErrNoLaunches)
	case r.has["rocpd_op"]:
		return fmt.Errorf("%w that can be imported: it is an .rpd file of rocmProfileData", ErrUnknown)
	case !r.has["kernels"]:
		return fmt.Errorf("%w: the database has no view named kernels", ErrUnknown)
	}
	r.Format = Rocpd
	return r.launches(ctx, progress)
}

type rocpdReader struct {
	*File
	db  *sql.Conn
	has map[string]bool // the tables and views
}

// A database can hold several runs, each with a GUID of its own.
type rocpdProcess struct {
	guid string
	pid  int32
}

func (r *rocpdReader) launches(ctx context.Context, progress func(done, total int64)) error {
	var stored int64
	if r.has["rocpd_kernel_dispatch"] {
		if err := r.db.QueryRowContext(ctx, "SELECT count(*) FROM rocpd_kernel_dispatch").Scan(&stored); err != nil {
			return fmt.Errorf("table rocpd_kernel_dispatch: %w", err)
		}
	}

	// From schema 4 on the column has a longer name.
	query := rocpdKernels
	if rows, err := r.db.QueryContext(ctx, "SELECT agent_absolute_index FROM kernels LIMIT 0"); err == nil {
		rows.Close()
		query = strings.Replace(query, "agent_abs_index", "agent_absolute_index", 1)
	}
	rows, err := r.db.QueryContext(ctx, query)
	if err != nil {
		return fmt.Errorf("view kernels: %w", err)
	}
	defer rows.Close()

	processes := map[rocpdProcess]int{}
	for err == nil && rows.Next() {
		err = r.launch(rows, processes)
		if progress != nil && r.Launches%4096 == 0 {
			progress(r.Launches, stored)
		}
	}
	if err := cmp.Or(err, rows.Err()); err != nil {
		return fmt.Errorf("view kernels, row %d: %w", r.Launches+1, err)
	}
	if r.Launches < stored { // The view's joins drop a dispatch whose kernel, agent or thread is lost.
		return fmt.Errorf("the view kernels has %d of the %d dispatches: rows that they refer to are missing",
			r.Launches, stored)
	}
	return r.describe(ctx, processes)
}

func (r *rocpdReader) launch(rows *sql.Rows, processes map[rocpdProcess]int) error {
	var (
		l          Launch
		key        rocpdProcess
		name       string
		start, end uint64
		queue      int64
	)
	err := rows.Scan(&key.guid, &key.pid, &name, &l.Device, &queue, &start, &end,
		&l.Grid[0], &l.Grid[1], &l.Grid[2], &l.Block[0], &l.Block[1], &l.Block[2])
	if err != nil {
		return err
	}
	l.Queue = uint64(queue)

	var known bool
	l.Process, known = processes[key]
	if !known {
		l.Process, err = r.addProcess(&Process{PID: int(key.pid), numbering: kfdNode})
		if err != nil {
			return err
		}
		processes[key] = l.Process
	}

	l.Kernel, err = r.kernel(name)
	if err != nil {
		return err
	}
	if err := l.span(start, end); err != nil {
		return err
	}
	return r.add(&l)
}

// describe adds the host, environment and agents of each process.
func (r *rocpdReader) describe(ctx context.Context, processes map[rocpdProcess]int) error {
	runs := map[string][]*Process{}
	for key, index := range processes {
		runs[key.guid] = append(runs[key.guid], r.Processes[index])
	}

	agents := agentsByProcess{}
	for _, table := range []struct {
		name string
		take func(*Process, record) error
	}{
		{"rocpd_info_node", takeHost},
		{"rocpd_info_process", takeEnvironment},
		{"rocpd_info_agent", agents.take},
	} {
		if !r.has[table.name] {
			continue
		}
		err := r.each(ctx, table.name, func(row record) (err error) {
			for _, p := range runs[row["guid"]] {
				err = errors.Join(err, table.take(p, row))
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("table %s: %w", table.name, err)
		}
	}

	for _, p := range r.Processes {
		p.Topology = r.topology(agents[p])
	}
	return nil
}

func takeHost(p *Process, row record) error {
	p.Host = row["hostname"]
	return nil
}

func takeEnvironment(p *Process, row record) error {
	if row["pid"] != strconv.Itoa(p.PID) || row["environment"] == "" {
		return nil
	}
	// The decoder's own message could quote a secret.
	if json.Unmarshal([]byte(row["environment"]), &p.Env, lenient) != nil {
		return fmt.Errorf("the environment of process %d is not a JSON object of strings", p.PID)
	}
	return nil
}

type agentsByProcess map[*Process]agentList

func (agents agentsByProcess) take(p *Process, row record) error {
	if len(row["extdata"]) <= len("{}") {
		return nil
	}
	agent, _, err := jsonAgent([]byte(row["extdata"]))
	list := agents[p]
	err = errors.Join(err, list.add(agent))
	agents[p] = list
	return err
}

// record is a row by column name. The small tables are read this way because their columns vary by release.
type record map[string]string

func (r *rocpdReader) each(ctx context.Context, table string, yield func(record) error) error {
	rows, err := r.db.QueryContext(ctx, "SELECT * FROM "+table)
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
