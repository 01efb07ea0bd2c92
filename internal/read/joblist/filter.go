// Package joblist finds jobs, for the page and for `gpuledger jobs`.
package joblist

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/read/typed"
)

// A Filter is what the user typed. All but the search are exact, and an empty one lets every job through.
type Filter struct {
	Search                       string
	User, Account, Host, Cluster string
	Finding, Verdict, State      string
	Since, Until                 string
}

// The values of two of the filters. A problem is an error or a warning. State takes the scheduler's states too.
var (
	Verdicts = []string{"problem", "error", "warning", "clean", "unknown"}
	States   = []string{"pending", "running", "ended", "unknown"}
)

// A Mistake is a filter that makes no sense.
type Mistake struct{ error }

// A selection is a filter as conditions on the view jobs, which is called j.
type selection struct {
	conditions []string
	args       pgx.NamedArgs
	toJudge    string // a verdict that can only be worked out job by job
}

func (s *selection) where(condition string, args pgx.NamedArgs) {
	s.conditions = append(s.conditions, "("+condition+")")
	maps.Copy(s.args, args)
}

// whereGiven adds a condition on one typed value, unless that is empty.
func (s *selection) whereGiven(name, value, condition string) {
	if value = strings.TrimSpace(value); value != "" {
		s.where(condition, pgx.NamedArgs{name: value})
	}
}

func hasFinding(condition string) string {
	return "EXISTS (SELECT FROM job_findings WHERE job_key = j.job_key AND " + condition + ")"
}

func (f Filter) selection(ctx context.Context, db *pgx.Conn) (*selection, error) {
	s := &selection{conditions: []string{"true"}, args: pgx.NamedArgs{"id": ""}}
	s.search(f.Search)
	if err := s.keepKnownID(ctx, db); err != nil {
		return nil, err
	}
	s.whereGiven("user", f.User, "user_name = @user")
	s.whereGiven("account", f.Account, "account = @account")
	s.whereGiven("cluster", f.Cluster, "cluster = @cluster")
	s.whereGiven("host", f.Host, "job_key IN (SELECT job_key FROM job_hosts WHERE rules.is_same_host(host, @host))")
	s.whereGiven("finding", strings.ReplaceAll(f.Finding, "-", "_"), hasFinding("code = upper(@finding)"))

	if state := strings.ToLower(strings.TrimSpace(f.State)); slices.Contains(States, state) {
		s.whereGiven("state", state, "state = @state AND (ended_at IS NULL OR @state = 'ended')")
	} else {
		s.whereGiven("state", state, "split_part(scheduler_state, ' ', 1) = upper(@state)")
	}

	if err := s.verdict(f.Verdict); err != nil {
		return nil, err
	}
	return s, s.period(ctx, db, f.Since, f.Until)
}

func (s *selection) verdict(text string) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	verdict, err := typed.OneOf(text, Verdicts)
	if err != nil {
		return Mistake{fmt.Errorf("verdict %w", err)}
	}

	hasProblem, hasError := hasFinding("severity <> 'advice'"), hasFinding("severity = 'error'")
	switch verdict {
	case "problem":
		s.where(hasProblem, nil)
	case "error":
		s.where(hasError, nil)
	case "warning":
		s.where(hasProblem+" AND NOT "+hasError, nil)
	default:
		s.where("NOT "+hasProblem, nil)
		s.toJudge = verdict
	}
	return nil
}

// period takes the jobs that waited or ran in it. A date as its end takes in that whole day.
func (s *selection) period(ctx context.Context, db *pgx.Conn, since, until string) error {
	for name, text := range map[string]string{"since": since, "until": until} {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		at, err := typed.Time(ctx, db, text)
		switch {
		case typed.IsMistake(err):
			return Mistake{fmt.Errorf("%s: %w", name, err)}
		case err != nil:
			return err
		case name == "since":
			s.where("ended_at >= @since OR ended_at IS NULL AND (last_seen_at >= @since OR state = 'pending')",
				pgx.NamedArgs{name: at})
			continue
		}

		if at.Equal(at.Truncate(24 * time.Hour)) {
			at = at.AddDate(0, 0, 1)
		}
		s.where("coalesce(submitted_at, started_at) < @until", pgx.NamedArgs{name: at})
	}
	return nil
}

var keyStart = regexp.MustCompile(`^[0-9a-f]{6}[-0-9a-f]{0,30}$`)

// search takes a part of an id, name, user or account, a whole host name or finding code, or the start of a key.
func (s *selection) search(text string) {
	if text = strings.TrimSpace(text); text == "" {
		return
	}
	id, lower := report.JobID(text), strings.ToLower(text)
	if id != text {
		s.where("@spoken IN (job_id, array_id) OR job_name = @search",
			pgx.NamedArgs{"id": id, "spoken": id, "search": text})
		return
	}

	words := `lower(coalesce(label, '') || E'\n' || job_id || E'\n' || coalesce(array_id, '') || E'\n'
		|| coalesce(job_name, '') || E'\n' || coalesce(user_name, '') || E'\n' || coalesce(account, ''))`
	from, to := otherCases(lower)
	if from != "" {
		words = "translate(" + words + ", @from, @to)"
	}
	condition := "strpos(" + words + `, @search) > 0
		OR job_key IN (SELECT job_key FROM job_hosts WHERE lower(host) = @search)
		OR job_key IN (SELECT job_key FROM job_findings WHERE code = upper(@search))`
	if keyStart.MatchString(lower) {
		condition += " OR starts_with(job_key::text, @search)"
	}
	condition = "(" + condition + ")::integer = 1" // so that Postgres expects few jobs, and searches with every core
	s.where(condition, pgx.NamedArgs{"id": id, "search": strings.Map(plainCase, lower), "from": from, "to": to})
}

// keepKnownID forgets a searched id that no job has, since no index gives the order in which that job comes first.
func (s *selection) keepKnownID(ctx context.Context, db *pgx.Conn) error {
	if s.args["id"] == "" {
		return nil
	}
	var id string
	err := db.QueryRow(ctx, "SELECT coalesce(min(job_id), '') FROM jobs WHERE job_id = @id", s.args).Scan(&id)
	s.args["id"] = id
	return err
}

// plainCase returns one letter for all the cases of a letter.
func plainCase(letter rune) rune { return unicode.ToLower(unicode.ToUpper(letter)) }

// otherCases maps each case of a text's letters to the plain one. In many databases lower() knows only ASCII.
func otherCases(text string) (from, to string) {
	for _, letter := range text {
		for other := letter; letter > unicode.MaxASCII && !strings.ContainsRune(from, other); {
			from, to = from+string(other), to+string(plainCase(letter))
			other = unicode.SimpleFold(other)
		}
	}
	return from, to
}
