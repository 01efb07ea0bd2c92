package joblist

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/read/tabular"

	_ "embed" // for the query
)

//go:embed rows.sql
var rowsSQL string

// Write lists a page's jobs, in one of tabular's formats.
func (p *Page) Write(ctx context.Context, out io.Writer, db *pgx.Conn, format string) error {
	return tabular.Query(ctx, out, db, format, rowsSQL, p.Keys)
}

// Tally says how many jobs pass the filter.
func (p *Page) Tally() string {
	count := humanize.Comma(int64(p.Count))
	switch {
	case p.IsAtMost:
		return fmt.Sprintf("at most %s jobs, of which a page judges %s", count, humanize.Comma(mostJudged))
	case p.Count == 1:
		return "1 job"
	}
	return count + " jobs"
}
