package tabular

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
)

const listViews = "The views are listed by: SELECT viewname FROM pg_views WHERE schemaname = 'public'"

// advice says what to do about the errors, by SQLSTATE, for which Postgres has no hint.
var advice = map[string]string{
	"25006": "Queries here only read.",
	"42501": "Only the views and their functions can be read. " + listViews,
	"42703": "A view's columns are shown by: SELECT * FROM view LIMIT 0",
	"42P01": listViews,
}

// Explain adds to an error of Postgres the place in the query, and what the user can do.
func Explain(err error, sql string) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	var more string
	if query := []rune(sql); failure.Position > 0 && int(failure.Position) <= len(query) {
		before := string(query[:failure.Position-1])
		line, column := 1+strings.Count(before, "\n"), utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])+1
		rest, _, _ := strings.Cut(sql[len(before):], "\n")
		more = fmt.Sprintf("\nat line %d, column %d: %.60s", line, column, rest)
	}
	switch {
	case strings.Contains(failure.Message, "multiple commands"):
		more += "\nGive one statement at a time, or use psql: see gpuledger psql-env --help."
	case strings.HasPrefix(strings.TrimSpace(sql), `\`):
		more += "\nCommands that start with a backslash belong to psql: see gpuledger psql-env --help."
	case failure.Code == "42883" && strings.Contains(failure.Message, "text = ") && strings.Contains(sql, "job_id"):
		more += "\nA job_id is text, so put it in quotes: job_id = '4211'"
	case failure.Hint == "" && advice[failure.Code] != "":
		more += "\n" + advice[failure.Code]
	}
	return fmt.Errorf("%w%s", err, more)
}
