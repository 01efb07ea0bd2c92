package ask

import (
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

	_ "embed" // for the query
)

//go:embed known.sql
var knownSQL string

// Run writes the answer, given arguments of the form name=value. Values reach Postgres apart from the query's text.
func (q Question) Run(ctx context.Context, out io.Writer, db *pgx.Conn, format string, arguments []string) error {
	if _, err := db.Exec(ctx, "SET timezone = 'UTC'"); err != nil {
		return err
	}
	values, err := q.values(ctx, db, arguments)
	if err != nil {
		return err
	}
	if since, until := values["since"], values["until"]; until != "" && since > until {
		return fmt.Errorf("since (%s) is after until (%s)", since, until)
	} else if until != "" && since == "" {
		values["since"] = q.periodBefore(until)
	}
	var bound []any
	sql := declaration.ReplaceAllStringFunc(q.SQL, func(line string) string {
		part := declaration.FindStringSubmatch(line)
		if values[part[3]] == "" {
			return line
		}
		bound = append(bound, values[part[3]])
		return strings.Replace(line, part[1], fmt.Sprint("$", len(bound), "::text"), 1)
	})
	return tabular.Query(ctx, out, db, format, sql, bound...)
}

// periodBefore keeps the length of the default period when only its end is chosen.
func (q Question) periodBefore(until string) string {
	end, _ := time.Parse(time.DateOnly, until)
	since := q.Parameters[slices.IndexFunc(q.Parameters, func(p Parameter) bool { return p.Name == "since" })]
	days, _ := strconv.Atoi(daysAgo.ReplaceAllString(since.Default, "$1"))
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
			return nil, fmt.Errorf("%.60q is not PARAMETER=VALUE: %s takes %s, and a value with spaces needs quotes", argument, q.Name, strings.Join(names, ", "))
		}
		name, err := choose(name, names)
		if err != nil {
			return nil, fmt.Errorf("parameter %w %s takes %s", err, q.Name, strings.Join(names, ", "))
		}
		if _, isRepeated := values[name]; isRepeated {
			return nil, fmt.Errorf("%s is given twice", name)
		}
		if value = strings.TrimSpace(value); value != "" {
			value, err = q.Parameters[slices.Index(names, name)].read(ctx, db, value)
		}
		if values[name] = value; err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return values, nil
}

var listSeparator = regexp.MustCompile(`\s*[,;\s]\s*`)

// read checks a value, and spells it as Postgres does.
func (p Parameter) read(ctx context.Context, db *pgx.Conn, value string) (string, error) {
	switch p.Type {
	case "date", "timestamptz":
		moment, err := readTime(ctx, db, value)
		return moment.Format(map[string]string{"date": time.DateOnly, "timestamptz": time.RFC3339Nano}[p.Type]), err
	case "integer":
		if n, err := strconv.ParseInt(value, 10, 32); err != nil || n < 1 {
			return "", fmt.Errorf("%.60q is not a whole number from 1 up", value)
		}
		return value, nil
	case "numeric":
		if value = strings.Replace(value, ",", ".", 1); !regexp.MustCompile(`^\d{1,9}(\.\d{1,9})?$`).MatchString(value) {
			return "", fmt.Errorf("%.60q is not a number such as %s", value, p.Default)
		}
		return value, nil
	}
	if words, found := strings.CutPrefix(p.Meaning, "one of: "); found {
		return choose(value, strings.Split(words, ", "))
	}
	if words, found := strings.CutPrefix(p.Meaning, "any of: "); found {
		chosen, errs := listSeparator.Split(strings.Trim(value, ",;"), 100), error(nil)
		for i, word := range chosen {
			var err error
			chosen[i], err = choose(word, strings.Split(words, ", "))
			errs = errors.Join(errs, err)
		}
		return strings.Join(chosen, ","), errs
	}
	rows, _ := db.Query(ctx, knownSQL, p.Name) // CollectRows reports the error
	known, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(known) == 0 {
		return value, err
	}
	return choose(value, known)
}
