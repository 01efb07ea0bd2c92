package tabular

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
)

// prepareRoutine is the function of Postgres that refuses a second statement. Other syntax errors come from the parser.
const prepareRoutine = "exec_parse_message"

const listViews = "The views are listed by: SELECT viewname FROM pg_views WHERE schemaname = 'public'"

// adviceWithoutHint says what to do about an error for which Postgres has no hint.
var adviceWithoutHint = map[string]string{
	pgerror.ReadOnlySQLTransaction: "Queries here only read.",
	pgerror.InsufficientPrivilege:  "Only the views and their functions can be read. " + listViews,
	pgerror.UndefinedColumn:        "A view's columns are shown by: SELECT * FROM view LIMIT 0",
	pgerror.UndefinedTable:         listViews,
}

// These match the query on either side of the operator at which it compares a job_id.
var (
	endsInJobID          = regexp.MustCompile(`(?i)job_id[\s")]*$`)
	startsWithComparison = regexp.MustCompile(`(?i)^(=|<>|!=|(NOT\s+)?IN\b)`)
)

// Explain adds to an error of Postgres the place in the query, and what the user can do.
// It does not read the error's message, which a server may word in any language.
func Explain(err error, sql string) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}

	before, after, hasPlace := cutAt(sql, int(failure.Position))
	if hasPlace {
		err = fmt.Errorf("%w\n%s", err, place(before, after))
	}

	comparesJobID := endsInJobID.MatchString(before) && startsWithComparison.MatchString(after)
	var advice string
	switch {
	case failure.Code == pgerror.SyntaxError && failure.Routine == prepareRoutine:
		advice = "Give one statement at a time, or use psql: see gpuledger psql-env --help."
	case strings.HasPrefix(strings.TrimSpace(sql), `\`):
		advice = "Commands that start with a backslash belong to psql: see gpuledger psql-env --help."
	case failure.Code == pgerror.UndefinedFunction && comparesJobID:
		advice = "A job_id is text, so put it in quotes: job_id = '4211'"
	case failure.Hint == "":
		advice = adviceWithoutHint[failure.Code]
	}
	if advice == "" {
		return err
	}
	return fmt.Errorf("%w\n%s", err, advice)
}

// cutAt splits a query before the character at a position, which counts from 1.
func cutAt(sql string, position int) (before, after string, found bool) {
	characters := []rune(sql)
	if position < 1 || position > len(characters) {
		return "", "", false
	}
	return string(characters[:position-1]), string(characters[position-1:]), true
}

func place(before, after string) string {
	lines := strings.Split(before, "\n")
	column := utf8.RuneCountInString(lines[len(lines)-1]) + 1
	restOfLine, _, _ := strings.Cut(after, "\n")
	return fmt.Sprintf("at line %d, column %d: %.60s", len(lines), column, restOfLine)
}
