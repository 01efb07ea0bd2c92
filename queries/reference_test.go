package queries_test

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

var update = flag.Bool("update", false, "write docs/sql.md again")

// A documented is a view, which has columns, or a function, which has a signature.
type documented struct {
	Name, Signature, Purpose string
	Columns                  []struct{ Name, Type, Meaning string }
}

func TestSQLReferenceIsCurrent(t *testing.T) {
	const page = "../docs/sql.md"
	s := stacktest.Idle(t)
	query, err := os.ReadFile("testdata/reference.sql")
	s.Must(err)
	rows, _ := s.Reader.Query(t.Context(), string(query)) // CollectRows reports the error
	all, err := pgx.CollectRows(rows, pgx.RowToStructByName[documented])
	s.Must(err)
	slices.SortFunc(all, func(a, b documented) int {
		return cmp.Compare(a.Name+" "+a.Signature, b.Name+" "+b.Signature)
	})
	for _, d := range all {
		if d.Purpose == "" {
			t.Errorf("%s has no comment", d.Name)
		}
		for _, column := range d.Columns {
			if column.Meaning == "" {
				t.Errorf("%s.%s has no comment: add it to the view's rules.describe", d.Name, column.Name)
			}
		}
	}

	layout, err := template.New("reference.md.tmpl").Funcs(template.FuncMap{
		"cell":  strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, "\n", " ").Replace,
		"short": strings.NewReplacer("timestamp with time zone", "timestamptz", "double precision", "float8").Replace,
	}).ParseFiles("testdata/reference.md.tmpl")
	s.Must(err)
	var want strings.Builder
	s.Must(layout.Execute(&want, all))
	if *update {
		s.Must(os.WriteFile(page, []byte(want.String()), 0o644))
	}
	if got, _ := os.ReadFile(page); string(got) != want.String() {
		t.Error("docs/sql.md is stale: run `make reference`")
	}
}
