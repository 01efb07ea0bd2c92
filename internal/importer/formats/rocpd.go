package formats

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

//go:embed rocpd_kernels.sql
var rocpdKernels string

// readRocpd reads rocprofv3's database through the views that it ships.
func (f *File) readRocpd(
	ctx context.Context, db *sql.Conn, has map[string]bool, progress func(done, total int64),
) error {
	f.Format = Rocpd
	r := rocpdReader{File: f, db: db, has: has}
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

	processes := map[rocpdProcess]int{}
	launch := func(rows *sql.Rows) error { return r.launch(rows, processes) }
	if err := eachRow(ctx, r.db, query, stored, progress, launch); err != nil {
		return fmt.Errorf("view kernels: %w", err)
	}
	// The view's joins drop a dispatch whose kernel, agent or thread is lost.
	if listed := r.Launches + r.Untimed; listed < stored {
		return fmt.Errorf("the view kernels has %d of the %d dispatches: rows that they refer to are missing",
			listed, stored)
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
	if !l.span(start, end) {
		r.Untimed++
		return nil
	}

	l.Queue = uint64(queue)
	l.Process, err = processOf(r.File, processes, key, Process{PID: int(key.pid), numbering: kfdNode})
	if err != nil {
		return err
	}
	l.Kernel, err = r.kernel(name)
	if err != nil {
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
		err := eachRecord(ctx, r.db, table.name, func(row record) (err error) {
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
