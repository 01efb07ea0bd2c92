package releasetest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

type view struct {
	Name    string
	Columns []string
}

// A row holds each column's value as an SQL literal.
type row []string

// An exception leaves part of a view out of the comparison.
type exception struct {
	view   string
	column string // empty for whole rows
	where  string // a condition on the release's columns; empty for every row
	reason string
}

func publicViews(t *testing.T, db *pgx.Conn) []view {
	rows, err := db.Query(t.Context(), `
		SELECT relname::text, array_agg(attname::text ORDER BY attnum)
		FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
		WHERE relnamespace = 'public'::regnamespace AND relkind = 'v'
		GROUP BY relname
		ORDER BY relname`)
	must(t, err)
	views, err := pgx.CollectRows(rows, pgx.RowToStructByPos[view])
	must(t, err)
	if len(views) == 0 {
		t.Fatal("the release has no views")
	}
	return views
}

// readViews returns each view's rows as they are at the given time.
func readViews(t *testing.T, db *pgx.Conn, views []view, now time.Time, exceptions []exception) map[string][]row {
	tx, err := db.Begin(t.Context())
	must(t, err)
	defer func() { _ = tx.Rollback(t.Context()) }()
	stopClock(t, tx, now)

	all := map[string][]row{}
	for _, v := range views {
		rows, _ := tx.Query(t.Context(), v.query(t, exceptions)) // CollectRows has the error
		all[v.Name], err = pgx.CollectRows(rows, pgx.RowTo[row])
		if err != nil {
			t.Fatalf("read %s: %v", v.Name, err)
		}
	}
	return all
}

// stopClock replaces now() until the transaction is rolled back, so that what depends on it can be compared too.
func stopClock(t *testing.T, tx pgx.Tx, now time.Time) {
	_, err := tx.Exec(t.Context(), fmt.Sprintf(`
		CREATE OR REPLACE FUNCTION pg_catalog.now() RETURNS timestamptz
		LANGUAGE sql STABLE PARALLEL SAFE RETURN to_timestamp(%d)`, now.Unix()))
	must(t, err)

	var shown time.Time
	must(t, tx.QueryRow(t.Context(), "SELECT now()").Scan(&shown))
	if shown.Unix() != now.Unix() || shown.Nanosecond() != 0 {
		t.Fatalf("now() should stand at %s, but is %s", now, shown)
	}
}

func (v view) query(t *testing.T, exceptions []exception) string {
	// leftOut is the condition under which a column, or with no name a whole row, is not compared.
	leftOut := func(column string) string {
		conditions := []string{"false"}
		for _, e := range exceptions {
			if e.reason == "" {
				t.Fatalf("an exception for %s gives no reason", e.view)
			}
			if e.view == v.Name && e.column == column {
				conditions = append(conditions, "("+cmp.Or(e.where, "true")+")")
			}
		}
		return strings.Join(conditions, " OR ")
	}

	var cells []string
	for _, column := range v.Columns {
		cell := fmt.Sprintf("CASE WHEN %s THEN 'left out' ELSE quote_nullable(%q) END", leftOut(column), column)
		cells = append(cells, cell)
	}
	return fmt.Sprintf("SELECT ARRAY[%s] FROM %s WHERE (%s) IS NOT TRUE",
		strings.Join(cells, ", "), v.Name, leftOut(""))
}

func expectSameRows(t *testing.T, views []view, want, got map[string][]row) {
	t.Helper()
	compared := 0
	for _, v := range views {
		compared += len(want[v.Name])
		lost := without(want[v.Name], got[v.Name])
		gained := without(got[v.Name], want[v.Name])
		if len(lost)+len(gained) > 0 {
			t.Errorf("%s: %d of the release's %d rows are gone or changed, and %d rows are new%s",
				v.Name, len(lost), len(want[v.Name]), len(gained), v.describeChanges(lost, gained))
		}
	}
	if compared == 0 {
		t.Error("the release's views were all empty")
	}
	t.Logf("compared %d rows of %d views", compared, len(views))
}

// without removes one of the rows for each of the others that equals it.
func without(rows, others []row) []row {
	unmatched := map[string]int{}
	for _, other := range others {
		unmatched[strings.Join(other, ",")]++
	}

	var left []row
	for _, r := range rows {
		key := strings.Join(r, ",")
		unmatched[key]--
		if unmatched[key] < 0 {
			left = append(left, r)
		}
	}
	slices.SortFunc(left, slices.Compare)
	return left
}

// describeChanges shows the first few lost rows, each with the cells in which the most similar new row differs.
func (v view) describeChanges(lost, gained []row) string {
	const shown = 4
	var text strings.Builder
	for _, was := range lost[:min(shown, len(lost))] {
		if len(gained) == 0 {
			fmt.Fprintf(&text, "\n  gone: %s", v.describe(was))
			continue
		}

		is := slices.MinFunc(gained, func(a, b row) int {
			return cmp.Compare(len(differences(was, a)), len(differences(was, b)))
		})
		gained = without(gained, []row{is})
		fmt.Fprintf(&text, "\n  changed: %s", v.describe(was))
		for _, i := range differences(was, is) {
			fmt.Fprintf(&text, "\n    %s was %s\n    %[1]s is  %[3]s", v.Columns[i], was[i], is[i])
		}
	}
	if len(lost) <= shown {
		for _, is := range gained[:min(shown, len(gained))] {
			fmt.Fprintf(&text, "\n  new: %s", v.describe(is))
		}
	}
	return text.String()
}

func (v view) describe(r row) string {
	var cells []string
	for i, column := range v.Columns {
		cells = append(cells, fmt.Sprintf("%s=%.80s", column, r[i]))
	}
	return strings.Join(cells, " ")
}

// differences returns the positions at which two rows differ.
func differences(a, b row) []int {
	var positions []int
	for i := range a {
		if a[i] != b[i] {
			positions = append(positions, i)
		}
	}
	return positions
}
