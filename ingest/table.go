package ingest

import (
	"context"
	"embed"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

//go:embed sql
var sqlFiles embed.FS

func sql(name string) string {
	text, err := sqlFiles.ReadFile("sql/" + name + ".sql")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// A row holds values by column name: a record's fields, and what its message adds to them.
type row map[string]any

// A table takes from each row the columns that it has, so no list of columns is written here.
type table struct {
	name string
	// key makes a row unique; of two with the same key, the greater in order wins.
	// With no order the first stays, and with no key every row is added.
	key   []string
	order []string
	// merge stands in for order. It names an SQL function that makes one row of the two.
	merge string
	// statement names a file of sql/ that stores a row in some other way. It gets the table's columns in order.
	statement string
}

// A statement stores a table's rows. Its insert also tells the columns' types.
type statement struct {
	columns []string
	insert  string
	copy    string // used instead where every row is added
}

func loadStatements(ctx context.Context, pool *pgxpool.Pool) (map[string]*statement, error) {
	statements := map[string]*statement{}
	for _, kind := range kinds {
		for _, t := range kind.tables {
			var columns []string
			if err := pool.QueryRow(ctx, sql("columns"), t.name).Scan(&columns); err != nil {
				return nil, err
			}
			statements[t.name] = &statement{columns: columns, insert: t.insert(columns), copy: t.copy(columns)}
		}
	}
	return statements, nil
}

func (t table) insert(columns []string) string {
	if t.statement != "" {
		return sql(t.statement)
	}

	parameters := make([]string, len(columns))
	for i := range parameters {
		parameters[i] = fmt.Sprint("$", i+1)
	}
	insert := fmt.Sprintf("INSERT INTO %s AS old (%s) VALUES (%s)",
		t.name, columnList("", columns), strings.Join(parameters, ", "))

	if t.key == nil {
		return insert
	}
	if t.merge != "" {
		return fmt.Sprintf("%s ON CONFLICT (%s) DO UPDATE SET (%[3]s) = (SELECT %[3]s FROM %s(old, excluded))",
			insert, columnList("", t.key), columnList("", columns), t.merge)
	}
	if t.order == nil {
		return insert + " ON CONFLICT DO NOTHING"
	}

	replace := fmt.Sprintf("(%s) = (%s)", columnList("", columns), columnList("excluded.", columns))
	isLater := fmt.Sprintf("(%s) > (%s)", columnList("excluded.", t.order), columnList("old.", t.order))
	return fmt.Sprintf("%s ON CONFLICT (%s) DO UPDATE SET %s WHERE %s", insert, columnList("", t.key), replace, isLater)
}

func (t table) copy(columns []string) string {
	if t.key != nil || t.statement != "" {
		return ""
	}
	return fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary)", t.name, columnList("", columns))
}

func columnList(prefix string, names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = prefix + pgx.Identifier{name}.Sanitize()
	}
	return strings.Join(quoted, ", ")
}
