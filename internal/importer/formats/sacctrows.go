package formats

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// sacct quotes nothing, so a value that a user wrote can hold the separator or
// a line break. Only these columns can.
var freeText = []string{
	"jobname", "submitline", "comment", "admincomment", "systemcomment", "constraints", "workdir",
	"extra", "stdin", "stdout", "stderr", "container", "wckey", "licenses",
}

// sacctRows cuts sacct's own output into rows of the header's width.
type sacctRows struct {
	*header
	free  []bool
	parse func(row []string) (Job, error)
	// fits says whether a value can be in a column.
	fits func(column int, value string) bool
}

// each calls yield with every row's job.
func (r *sacctRows) each(body io.Reader, yield func(Job) error) error {
	for _, key := range r.keys {
		r.free = append(r.free, slices.Contains(freeText, key))
	}
	lines := newLines(body)
	var (
		row              strings.Builder // the lines of a row not yet passed on
		fields, rowStart int
	)
	flush := func() error {
		if fields == 0 {
			return nil
		}
		job, err := r.align(strings.Split(strings.TrimRight(row.String(), "\n"), r.separator))
		row.Reset()
		if fields = 0; err != nil {
			return atLine(rowStart, err)
		}
		return yield(job)
	}
	line := r.line + 1
	for ; lines.Scan() && lines.Err() == nil; line++ {
		text := lines.Text()
		cells := strings.Split(text, r.separator)
		if fields >= len(r.keys) && r.continuesLastColumn(cells) || 0 < fields && fields < len(r.keys) && !r.whole(cells) {
			if row.Len() > maxRecordBytes {
				return atLine(rowStart, errTooLong)
			}
			row.WriteString("\n" + text)
			fields += len(cells) - 1
			continue
		}
		if err := flush(); err != nil {
			return err
		}
		if slices.ContainsFunc(cells, filled) && !r.isHeader(cells) {
			row.WriteString(text)
			fields, rowStart = len(cells), line
		}
	}
	if err := linesErr(lines); err != nil {
		return atLine(line, err)
	}
	return flush()
}

// continuesLastColumn takes a line with no separator for more of a last column
// of free text, unless it looks like the stump of a row.
func (r *sacctRows) continuesLastColumn(cells []string) bool {
	return r.free[len(r.free)-1] && len(cells) == 1 && !jobID.MatchString(cells[0])
}

// whole says whether a line is a row by itself.
func (r *sacctRows) whole(cells []string) bool {
	_, err := r.align(cells)
	return err == nil
}

// maxAlignSteps bounds the search through one row's readings.
const maxAlignSteps = 100_000

// align gives surplus cells to the columns of free text, in every way that
// leaves the other columns with values that fit. The readings must agree.
func (r *sacctRows) align(cells []string) (Job, error) {
	width := len(r.keys)
	if len(cells) < width {
		return Job{}, fmt.Errorf("the row has %d fields and the header %d: it is damaged or cut short", len(cells), width)
	}
	if len(cells) == width {
		return r.parse(cells)
	}
	var (
		readings []Job
		steps    int
		row      = make([]string, width)
		place    func(column int, rest []string)
	)
	place = func(column int, rest []string) {
		if column == width {
			if slices.ContainsFunc(rest, filled) || len(rest) > 0 && r.free[width-1] {
				return
			}
			if job, err := r.parse(row); err == nil {
				readings = append(readings, job)
			}
			return
		}
		for take := 1; take <= len(rest)-(width-column-1) && (take == 1 || r.free[column]); take++ {
			if steps += take; steps > maxAlignSteps {
				return
			}
			if row[column] = strings.Join(rest[:take], r.separator); r.fits(column, row[column]) {
				place(column+1, rest[take:])
			}
		}
	}
	place(0, cells)
	for i := range readings { // A name that could be cut in two places is unknown, and no reason to refuse the file.
		if readings[i].Name != readings[0].Name {
			for j := range readings {
				readings[j].Name = ""
			}
		}
	}
	if len(slices.Compact(readings)) != 1 || steps > maxAlignSteps {
		return Job{}, fmt.Errorf("the row has %d fields and the header %d: if a value holds %q, "+
			"run sacct with --delimiter='|#' or with JobName as its only column of free text", len(cells), width, r.separator)
	}
	return readings[0], nil
}
