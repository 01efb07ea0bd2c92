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
	free  []bool // whether each column holds free text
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
		fields = 0
		if err != nil {
			return atLine(rowStart, err)
		}
		return yield(job)
	}

	line := r.line + 1
	for ; lines.Scan() && lines.Err() == nil; line++ {
		text := lines.Text()
		cells := strings.Split(text, r.separator)
		if r.continues(fields, cells) {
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
			fields = len(cells)
			rowStart = line
		}
	}
	if err := linesErr(lines); err != nil {
		return atLine(line, err)
	}
	return flush()
}

// continues says whether a line belongs to the row before it, which has so many fields so far.
func (r *sacctRows) continues(fields int, cells []string) bool {
	switch {
	case fields == 0:
		return false
	case fields < len(r.keys):
		_, err := r.align(cells)
		return err != nil // unless it is a row by itself
	}
	// A line with no separator is more of a last column of free text, unless it looks like a row that was cut short.
	return r.free[len(r.free)-1] && len(cells) == 1 && !jobID.MatchString(cells[0])
}

// maxAlignSteps bounds the search through one row's readings.
const maxAlignSteps = 100_000

// align gives surplus cells to the columns of free text, in every way that
// leaves the other columns with values that fit. The readings must agree.
func (r *sacctRows) align(cells []string) (Job, error) {
	width := len(r.keys)
	if len(cells) < width {
		return Job{}, fmt.Errorf("the row has %d fields and the header %d: it is damaged or cut short",
			len(cells), width)
	}
	if len(cells) == width {
		return r.parse(cells)
	}

	search := alignment{sacctRows: r, row: make([]string, width)}
	search.place(0, cells)
	readings := search.readings

	// A name that could be cut in two places is unknown, and no reason to refuse the file.
	forgetIfUnclear(readings, func(job *Job) *string { return &job.Name })
	forgetIfUnclear(readings, func(job *Job) *string { return &job.QOS })
	forgetIfUnclear(readings, func(job *Job) *string { return &job.NodeList })
	if len(slices.Compact(readings)) != 1 || search.steps > maxAlignSteps {
		return Job{}, fmt.Errorf("the row has %d fields and the header %d: if a value holds %q, "+
			"run sacct with --delimiter='|#' or with JobName as its only column of free text",
			len(cells), width, r.separator)
	}
	return readings[0], nil
}

func forgetIfUnclear(readings []Job, field func(*Job) *string) {
	if slices.ContainsFunc(readings, func(job Job) bool { return *field(&job) != *field(&readings[0]) }) {
		for i := range readings {
			*field(&readings[i]) = ""
		}
	}
}

// An alignment is the search through the readings of one row that has surplus cells.
type alignment struct {
	*sacctRows
	row      []string // the reading that is being tried
	readings []Job
	steps    int
}

// place tries every way to fill the columns from this one on with the remaining cells.
func (a *alignment) place(column int, rest []string) {
	width := len(a.row)
	if column == width {
		// Only empty cells may be left over, and none after free text, which would have taken them.
		if slices.ContainsFunc(rest, filled) || (len(rest) > 0 && a.free[width-1]) {
			return
		}
		if job, err := a.parse(a.row); err == nil {
			a.readings = append(a.readings, job)
		}
		return
	}

	laterColumns := width - column - 1
	most := len(rest) - laterColumns
	if !a.free[column] {
		most = min(most, 1)
	}
	for take := 1; take <= most; take++ {
		a.steps += take
		if a.steps > maxAlignSteps {
			return
		}
		a.row[column] = strings.Join(rest[:take], a.separator)
		if a.fits(column, a.row[column]) {
			a.place(column+1, rest[take:])
		}
	}
}
