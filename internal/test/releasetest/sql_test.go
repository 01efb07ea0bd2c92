package releasetest

import (
	"fmt"
	"regexp"
	"strings"

	_ "embed" // for the query
)

// viewColumns gives each column with its position and type, since `SELECT *` depends on both.
func (d deployment) viewColumns() []string {
	return d.stack.Rows(`
		SELECT format('%s.%s %s, column %s', relname, attname, format_type(atttypid, atttypmod), attnum)
		FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
		WHERE relnamespace = 'public'::regnamespace AND relkind = 'v' AND has_table_privilege(pg_class.oid, 'SELECT')`)
}

//go:embed testdata/functions.sql
var functionsSQL string

func (d deployment) functions() []string { return d.stack.Rows(functionsSQL) }

var (
	questionLine  = regexp.MustCompile(`(?m)^([a-z][a-z-]*)  `)
	parameterLine = regexp.MustCompile(`(?m)^  (\w+)=`)
)

// questions lists each question of `ask`, with its parameters and its columns.
func (d deployment) questions() []string {
	var found []string
	for _, listed := range questionLine.FindAllStringSubmatch(d.run("ask"), -1) {
		question := listed[1]
		found = append(found, question)

		for _, parameter := range parameterLine.FindAllStringSubmatch(d.run("ask", question, "--help"), -1) {
			found = append(found, question+" takes "+parameter[1])
		}

		header, _, _ := strings.Cut(d.run("ask", question, "--format", "csv"), "\n")
		for i, column := range strings.Split(header, ",") {
			found = append(found, fmt.Sprintf("%s gives %s, column %d", question, column, i+1))
		}
	}
	return found
}
