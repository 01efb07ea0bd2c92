// Package ask lists and runs the files of queries/questions.
//
// A file opens with its question as a comment, and declares its parameters as the columns of a first step,
// one a line: DEFAULT::TYPE AS name, -- meaning. So it runs in psql as it is. In the place of the meaning,
// "one of: a, b" or "any of: a, b" declares the values that the parameter takes.
package ask

import (
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/gpuledger/gpuledger/internal/read/typed"
	"github.com/gpuledger/gpuledger/queries"
)

// A Question is one file.
type Question struct {
	Name       string
	About      []string // the question, and then any remarks
	Parameters []Parameter
	SQL        string
	Notes      io.Writer // if not nil, Run says here when it takes a moment for its whole day
}

// A Parameter is a value that the asker may choose.
type Parameter struct {
	Name, Type, Default, Meaning string
	Choices                      []string // nil if it declares none
	TakesSeveral                 bool     // of its choices
}

var (
	declaration = regexp.MustCompile(`(?m)^    (\S.*)::(\w+) AS (\w+),? +-- (.+)$`)
	choices     = regexp.MustCompile(`^(one|any) of: (.+)$`)
)

// parseParameter reads a line that matches declaration.
func parseParameter(line string) Parameter {
	part := declaration.FindStringSubmatch(line)
	p := Parameter{Default: part[1], Type: part[2], Name: part[3], Meaning: part[4]}
	if listed := choices.FindStringSubmatch(p.Meaning); listed != nil {
		p.TakesSeveral = listed[1] == "any"
		p.Choices = strings.Split(listed[2], ", ")
	}
	return p
}

// Questions returns them all, by name.
func Questions() (all []Question) {
	for _, file := range queries.Questions() {
		q := Question{Name: strings.TrimSuffix(path.Base(file.Name), ".sql"), SQL: file.SQL}
		for line := range strings.Lines(q.SQL) {
			remark, isComment := strings.CutPrefix(line, "-- ")
			if !isComment {
				break
			}
			q.About = append(q.About, strings.TrimSpace(remark))
		}
		for _, line := range declaration.FindAllString(q.SQL, -1) {
			q.Parameters = append(q.Parameters, parseParameter(line))
		}
		all = append(all, q)
	}
	return all
}

// Find returns the question of that name.
func Find(name string) (Question, error) {
	all := Questions()
	var names []string
	for _, q := range all {
		names = append(names, q.Name)
	}
	name, err := typed.Choice(strings.ReplaceAll(strings.TrimSuffix(name, ".sql"), "_", "-"), names)
	if err != nil {
		return Question{}, fmt.Errorf("question %w `gpuledger ask` lists them all", err)
	}
	return all[slices.Index(names, name)], nil
}

// List writes each question's name and what it asks.
func List(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, q := range Questions() {
		fmt.Fprintf(table, "%s\t%s\n", q.Name, q.About[0])
	}
	fmt.Fprint(table, "\n`gpuledger ask NAME` runs one; add --help for its parameters, or --sql for its query.\n")
	return table.Flush()
}

var daysAgo = regexp.MustCompile(`^\(current_date - (\d+)\)$`)

// Describe writes what the question asks, and its parameters.
func (q Question) Describe(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\n\n", strings.Join(q.About, "\n"))
	fmt.Fprintf(table, "Usage:\n  gpuledger ask %s [PARAMETER=VALUE]...\n\nParameters:\n", q.Name)
	plain := strings.NewReplacer("NULL", "", "current_date", "today", "now()", "now", "'", "")
	for _, p := range q.Parameters {
		usual := plain.Replace(daysAgo.ReplaceAllString(p.Default, "${1}d"))
		fmt.Fprintf(table, "  %s=%s\t%s\n", p.Name, usual, p.Meaning)
	}
	return table.Flush()
}
