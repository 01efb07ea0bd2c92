package ingest

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// A placedRow is a row, and the statement that stores it in one table.
type placedRow struct {
	*statement
	row row
}

// A write sends rows to Postgres. It encodes them into one buffer, since pgx's own batches allocate ten times
// the size of their rows.
type write struct {
	conn     *pgx.Conn
	prepared map[*statement]*pgconn.StatementDescription
	buffer   []byte
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// writeRows stores the rows of tables with a key in the order given, and then copies the others table by table.
func writeRows(ctx context.Context, conn *pgx.Conn, rows []placedRow) (err error) {
	buffer := buffers.Get().(*[]byte)
	w := write{conn: conn, prepared: map[*statement]*pgconn.StatementDescription{}, buffer: *buffer}
	defer func() {
		*buffer = w.buffer
		buffers.Put(buffer)
	}()

	var keyed []placedRow
	copied := map[*statement][]row{}
	for _, r := range rows {
		if w.prepared[r.statement] == nil {
			if w.prepared[r.statement], err = conn.Prepare(ctx, r.insert, r.insert); err != nil {
				return err
			}
		}
		if r.copy == "" {
			keyed = append(keyed, r)
		} else {
			copied[r.statement] = append(copied[r.statement], r.row)
		}
	}

	if err := w.insert(ctx, keyed); err != nil {
		return err
	}
	for s, rows := range copied {
		if err := w.copy(ctx, s, rows); err != nil {
			return err
		}
	}
	return nil
}

// insert sends a statement for each row. Postgres works on the first while later ones are encoded.
func (w *write) insert(ctx context.Context, rows []placedRow) error {
	const flushBytes = 16 << 10
	if len(rows) == 0 {
		return nil
	}

	pipeline := w.conn.PgConn().StartPipeline(ctx)
	var err error
	var values [][]byte
	w.buffer = w.buffer[:0]
	for _, r := range rows {
		if values, err = w.encode(r, values[:0]); err != nil {
			break
		}
		pipeline.SendQueryPrepared(w.prepared[r.statement].Name, values, []int16{pgtype.BinaryFormatCode}, nil)

		if len(w.buffer) >= flushBytes {
			w.buffer = w.buffer[:0]
			if err := pipeline.Flush(); err != nil {
				return err
			}
		}
	}
	if err := pipeline.Sync(); err != nil {
		return err
	}
	return errors.Join(pipeline.Close(), err)
}

func (w *write) copy(ctx context.Context, s *statement, rows []row) (err error) {
	const header = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00" // with no flags or extension
	w.buffer = append(w.buffer[:0], header...)

	var values [][]byte
	for _, r := range rows {
		w.buffer = binary.BigEndian.AppendUint16(w.buffer, uint16(len(s.columns)))
		if values, err = w.encode(placedRow{s, r}, values[:0]); err != nil {
			return err
		}
	}
	_, err = w.conn.PgConn().CopyFrom(ctx, bytes.NewReader(w.buffer), s.copy)
	return err
}

// An unfitValueError is pgx's own refusal of a value that does not fit its column.
type unfitValueError struct{ error }

// nullLength stands for NULL where Postgres's binary formats have a value's length.
const nullLength = math.MaxUint32

// encode adds a row to the buffer as COPY has it, with each value's length in front. It also appends the values
// to a list, as a statement has them.
func (w *write) encode(r placedRow, values [][]byte) ([][]byte, error) {
	types := w.prepared[r.statement].ParamOIDs
	for i, column := range r.columns {
		value := r.row[column]
		if id, isID := value.(uuid.UUID); isID {
			value = [16]byte(id) // or pgx would write it as text, and parse that
		}

		w.buffer = binary.BigEndian.AppendUint32(w.buffer, nullLength)
		start := len(w.buffer)
		filled, err := w.conn.TypeMap().Encode(types[i], pgtype.BinaryFormatCode, value, w.buffer)
		if err != nil {
			return nil, unfitValueError{fmt.Errorf("%s: %w", column, err)}
		}
		if filled == nil {
			values = append(values, nil)
			continue
		}
		binary.BigEndian.PutUint32(filled[start-4:], uint32(len(filled)-start))
		w.buffer = filled
		values = append(values, filled[start:])
	}
	return values, nil
}
