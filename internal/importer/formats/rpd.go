package formats

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
)

//go:embed rpd_ops.sql
var rpdOps string

// A tracer on rocprofiler-sdk leaves this record of its own overhead. One on roctracer does not.
const rpdFromSDK = `SELECT count(*) > 0 FROM rocpd_string WHERE string = 'RocprofDataSource::buffer_callback'`

// rpdReader reads rocmProfileData's database.
type rpdReader struct {
	*File
	processes map[int32]int // by pid
	// gridsInItems holds for rocprofiler-sdk. With roctracer a grid is as the launch call took it.
	gridsInItems bool
}

func (f *File) readRpd(ctx context.Context, db *sql.Conn, progress func(done, total int64)) error {
	f.Format = Rpd
	r := rpdReader{File: f, processes: map[int32]int{}}
	var stored int64
	err := errors.Join(
		db.QueryRowContext(ctx, rpdFromSDK).Scan(&r.gridsInItems),
		db.QueryRowContext(ctx, "SELECT count(*) FROM rocpd_op").Scan(&stored))
	if err != nil {
		return fmt.Errorf("table rocpd_op: %w", err)
	}
	if err := eachRow(ctx, db, rpdOps, stored, progress, r.op); err != nil {
		return fmt.Errorf("table rocpd_op: %w", err)
	}
	return nil
}

func (r *rpdReader) op(rows *sql.Rows) error {
	var (
		l          Launch
		kind       sql.NullString
		name, call string
		pid        int32
		queue      int64
		start, end uint64
	)
	err := rows.Scan(&kind, &name, &pid, &call, &l.Device, &queue, &start, &end,
		&l.Grid[0], &l.Grid[1], &l.Grid[2], &l.Block[0], &l.Block[1], &l.Block[2])
	switch {
	case err != nil:
		return err
	case !kind.Valid:
		return errors.New("its type is not in rocpd_string: the traced program was killed, or is still running")
	case !isKernelKind(cmp.Or(kind.String, "none")):
		return nil
	case !l.span(start, end):
		r.Untimed++
		return nil
	}

	l.Queue = uint64(queue)
	if !r.gridsInItems && !takesItems(call) {
		l.Grid = l.Grid.times(l.Block)
	}
	l.Process, err = processOf(r.File, r.processes, pid, Process{PID: int(pid)})
	if err != nil {
		return err
	}
	l.Kernel, err = r.kernel(name)
	if err != nil {
		return err
	}
	return r.add(&l)
}
