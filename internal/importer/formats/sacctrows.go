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

// These columns are lists, whose commas look like separators after --delimiter=,
var commaLists = []string{"alloctres", "reqtres", "allocgres", "reqgres", "nodelist", "partition"}

// sacctRows cuts sacct's output, as it was written or as a spreadsheet saved it, into rows of the header's width.
type sacctRows struct {
	sacctColumns
	free       []bool // whether each column can hold the separator
	endsInText bool   // the last column can hold a line break
	// mayQuote says that a spreadsheet may have saved the file. Otherwise a quote is a character like any other.
	mayQuote bool
}

func newSacctRows(c sacctColumns) *sacctRows {
	r := &sacctRows{sacctColumns: c}
	r.mayQuote = len(c.separator) == 1 && (c.quoted || strings.Contains(",;\t", c.separator))
	for r.mayQuote && r.keys[len(r.keys)-1] == "" {
		r.keys = r.keys[:len(r.keys)-1]
	}
	for _, key := range r.keys {
		r.endsInText = slices.Contains(freeText, key)
		r.free = append(r.free, r.endsInText || (c.separator == "," && slices.Contains(commaLists, key)))
	}
	return r
}

// split takes quotes for a spreadsheet's where that gives a whole row.
func (r *sacctRows) split(text string) []string {
	cells := strings.Split(text, r.separator)
	if !r.mayQuote {
		return cells
	}
	if strings.Contains(text, `"`) {
		if unquoted, err := splitQuoted(text, r.separator); err == nil && len(unquoted) >= len(r.keys) {
			cells = unquoted
		}
	}
	for len(cells) > len(r.keys) && !filled(cells[len(cells)-1]) {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// each calls yield with every row's job.
func (r *sacctRows) each(body io.Reader, yield func(Job) error) error {
	lines := newLines(body)
	var (
		row                      strings.Builder // the lines of a row not yet passed on
		fields, quotes, rowStart int
	)
	flush := func() error {
		if fields == 0 {
			return nil
		}
		job, err := r.align(r.split(strings.TrimRight(row.String(), "\n")))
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
		cells := r.split(text)
		if r.continues(fields, r.mayQuote && quotes%2 == 1, cells) {
			if row.Len() > maxRecordBytes {
				return atLine(rowStart, errTooLong)
			}
			row.WriteString("\n" + text)
			fields += len(cells) - 1
			quotes += strings.Count(text, `"`)
			continue
		}

		if err := flush(); err != nil {
			return err
		}
		if slices.ContainsFunc(cells, filled) && !r.isHeader(cells) {
			row.WriteString(text)
			fields = len(cells)
			quotes = strings.Count(text, `"`)
			rowStart = line
		}
	}
	if err := linesErr(lines); err != nil {
		return atLine(line, err)
	}
	return flush()
}

// continues says whether a line belongs to the row before it, which has so many fields so far.
func (r *sacctRows) continues(fields int, isQuoteOpen bool, cells []string) bool {
	switch {
	case fields == 0:
		return false
	case fields < len(r.keys):
		_, err := r.align(cells)
		return isQuoteOpen || err != nil // unless it is a row by itself
	}
	return (isQuoteOpen || r.endsInText) && !r.resemblesRow(cells)
}

// resemblesRow also holds for a row that is damaged or cut short, which must not vanish into the text before it.
func (r *sacctRows) resemblesRow(cells []string) bool {
	isID := func(cell string) bool { return jobID.MatchString(strings.TrimSpace(cell)) }
	isEmptyRow := len(cells) > 1 && !slices.ContainsFunc(cells, filled)
	return len(cells) == len(r.keys) || isEmptyRow || slices.ContainsFunc(cells, isID)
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
		advice := fmt.Sprintf("if a value holds %q, "+
			"run sacct with --delimiter='|#' or with JobName as its only column of free text", r.separator)
		if r.separator == "," {
			advice = "sacct's own lists hold commas, and it quotes nothing, so run it without --delimiter"
		}
		return Job{}, fmt.Errorf("the row has %d fields and the header %d: %s", len(cells), width, advice)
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
