package ask

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/read/tabular"
	"github.com/gpuledger/gpuledger/internal/read/typed"
	"github.com/gpuledger/gpuledger/internal/read/viewer"

	_ "embed" // for the query
)

//go:embed known.sql
var knownSQL string

// Run writes the answer, given arguments of the form name=value. Values reach Postgres apart from the query's text.
// It ends the transaction that db is in.
func (q Question) Run(ctx context.Context, out io.Writer, db *pgx.Conn, format string, arguments []string) error {
	defer viewer.End(ctx, db)
	if err := viewer.Join(ctx, db); err != nil {
		return err
	}
	if _, err := db.Exec(ctx, "SET LOCAL timezone = 'UTC'"); err != nil {
		return err
	}
	values, err := q.values(ctx, db, arguments)
	if err != nil {
		return err
	}
	since, until := values["since"], values["until"]
	if until != "" && since > until {
		return fmt.Errorf("since (%s) is after until (%s)", since, until)
	}
	if values["month"] != "" && since+until != "" {
		return errors.New("give either month, or since and until")
	}
	if until != "" && since == "" {
		values["since"] = q.periodBefore(until)
	}

	sql, bound := q.bind(values)
	return tabular.Query(ctx, out, db, format, sql, bound...)
}

// bind puts a placeholder in the place of the default of each parameter that has a value.
func (q Question) bind(values map[string]string) (sql string, bound []any) {
	sql = declaration.ReplaceAllStringFunc(q.SQL, func(line string) string {
		p := parseParameter(line)
		if values[p.Name] == "" {
			return line
		}
		bound = append(bound, values[p.Name])
		return strings.Replace(line, p.Default, fmt.Sprintf("$%d::text", len(bound)), 1)
	})
	return sql, bound
}

// periodBefore keeps the length of the default period when only its end is chosen. It is empty if there is none.
func (q Question) periodBefore(until string) string {
	end, _ := time.Parse(time.DateOnly, until)
	since := q.Parameters[slices.IndexFunc(q.Parameters, func(p Parameter) bool { return p.Name == "since" })]
	days, err := strconv.Atoi(daysAgo.ReplaceAllString(since.Default, "$1"))
	if err != nil {
		return ""
	}
	return end.AddDate(0, 0, -days).Format(time.DateOnly)
}

func (q Question) values(ctx context.Context, db *pgx.Conn, arguments []string) (map[string]string, error) {
	var names []string
	for _, p := range q.Parameters {
		names = append(names, p.Name)
	}
	values := map[string]string{}
	for _, argument := range arguments {
		name, value, isPair := strings.Cut(argument, "=")
		if !isPair {
			return nil, fmt.Errorf("%.60q is not PARAMETER=VALUE: %s takes %s, and a value with spaces needs quotes",
				argument, q.Name, strings.Join(names, ", "))
		}
		name, err := typed.Choice(name, names)
		if err != nil {
			return nil, fmt.Errorf("parameter %w %s takes %s", err, q.Name, strings.Join(names, ", "))
		}
		if _, isRepeated := values[name]; isRepeated {
			return nil, fmt.Errorf("%s is given twice", name)
		}
		value = strings.TrimSpace(value)
		if value != "" {
			value, err = q.Parameters[slices.Index(names, name)].read(ctx, db, value, cmp.Or(q.Notes, io.Discard))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		values[name] = value
	}
	return values, nil
}

var (
	listSeparator = regexp.MustCompile(`\s*[,;\s]\s*`)
	decimal       = regexp.MustCompile(`^\d{1,9}(\.\d{1,9})?$`)
)

// read checks a value, and spells it as Postgres does.
func (p Parameter) read(ctx context.Context, db *pgx.Conn, value string, notes io.Writer) (string, error) {
	switch p.Type {
	case "date":
		moment, err := typed.Time(ctx, db, value)
		day := moment.Format(time.DateOnly)
		if p.Name != "month" && !moment.Equal(moment.Truncate(24*time.Hour)) {
			fmt.Fprintf(notes, "This question counts whole days in UTC, so %s takes in all of %s.\n", p.Name, day)
		}
		return day, err
	case "timestamptz":
		moment, err := typed.Time(ctx, db, value)
		return moment.Format(time.RFC3339Nano), err
	case "integer":
		if n, err := strconv.ParseInt(value, 10, 32); err != nil || n < 1 {
			return "", fmt.Errorf("%.60q is not a whole number from 1 up", value)
		}
		return value, nil
	case "numeric":
		value = strings.Replace(value, ",", ".", 1)
		if !decimal.MatchString(value) {
			return "", fmt.Errorf("%.60q is not a number such as %s", value, p.Default)
		}
		return value, nil
	}

	if p.TakesSeveral {
		return chooseSeveral(value, p.Choices)
	}
	if p.Choices != nil {
		return typed.OneOf(value, p.Choices)
	}
	rows, _ := db.Query(ctx, knownSQL, p.Name) // CollectRows reports the error
	known, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(known) == 0 {
		return value, err
	}
	return typed.OneOf(value, known)
}

// chooseSeveral reads each word of a list.
func chooseSeveral(list string, known []string) (string, error) {
	var chosen []string
	var errs []error
	for _, word := range listSeparator.Split(strings.Trim(list, ",;"), 100) {
		word, err := typed.OneOf(word, known)
		chosen = append(chosen, word)
		errs = append(errs, err)
	}
	return strings.Join(chosen, ","), errors.Join(errs...)
}
