package viewer_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/read/ask"
	"github.com/gpuledger/gpuledger/internal/read/plan"
	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/read/viewer"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// queries/install/92_own.sql names the views that users may read. Every other must be here.
var closedViews = strings.Fields(`collector_runs host_offer_history host_offers imports quarantine refresh_failures
	source_failures watchers`)

// Each public function, and a call of it.
var functions = map[string]string{
	"usage_between":      "('-infinity', 'infinity')",
	"usage_by_partition": "('2000-01-01', '2200-01-01')",
	"explain_visibility": "('sim-mi250x-1', '{}')",
	"compatible_targets": "('gfx942')",
	"engine_id":          "('MIOPEN_ENGINE')",
	"number_list":        "('{1,2}')",
	"sort_engines":       "('{1,2}')",
}

// Each question, and whether users get an answer.
var questions = map[string]bool{
	"can-start": true, "changes": true, "engines": true, "failures": true, "finding-cost": true, "firmware": true,
	"gpu-events": true, "hours": true, "idle-holders": true, "inventory": true, "isa-retirement": true, "kernels": true,
	"partition-fit": true, "partition-savings": true, "queue": true, "slow-gpus": true, "statement": true,
	"usage":      true,
	"collectors": false, "demand": false, "drain": false, "not-offered": false,
}

// A user is one whose view of the demo is searched for what belongs to others.
type user struct {
	*stacktest.Stack
	operator *stacktest.Stack
	whose    string // the condition on a row of jobs
	secrets  *regexp.Regexp
}

func newUser(operator, own *stacktest.Stack, whose string) user {
	words := operator.Rows(`
		WITH word AS (
			SELECT job_key, unnest(ARRAY[user_name, job_name, account, job_key::text]) AS word FROM jobs
			UNION SELECT job_key, path FROM job_code_targets
			UNION SELECT job_key, unnest(ARRAY[kernel, symbol]) FROM job_kernels
			UNION SELECT job_key, command FROM processes
		)
		SELECT word FROM word JOIN jobs USING (job_key) WHERE word IS NOT NULL
		GROUP BY word HAVING bool_or(` + whose + `) IS NOT true`)
	if len(words) < 100 {
		operator.Fatalf("only %d words are others'", len(words))
	}
	for i, word := range words {
		words[i] = regexp.QuoteMeta(word)
	}
	return user{own, operator, whose, regexp.MustCompile(`(^|[^\w-])(` + strings.Join(words, "|") + `)($|[^\w-])`)}
}

func (u user) findsNoSecret(where, text string) {
	u.Helper()
	if found := u.secrets.FindStringSubmatch(text); found != nil {
		u.Errorf("for %s, %s gives away %q", u.whose, where, found[2])
	}
}

func (u user) isDenied(sql string) bool {
	_, err := u.Reader.Exec(u.Context(), sql)
	return pgerror.HasCode(err, pgerror.InsufficientPrivilege)
}

func TestAUserSeesOnlyTheirOwn(t *testing.T) {
	s := stacktest.New(t)
	s.Demo()
	s.Exec("SELECT rules.note_host_findings()")
	_, err := s.Connect(local.Owner).Exec(t.Context(), `INSERT INTO site_coordinators VALUES
		('user3', 'genomics', 'simulated'), ('user1', 'language', 'elsewhere'), ('user7', 'chemistry', 'simulated')`)
	s.Must(err)

	for name, whose := range map[string]string{
		"user1": "user_name = 'user1'", "user3": "(user_name = 'user3' OR account = 'genomics')",
	} {
		u := newUser(s, s.AsUser(name), whose)
		u.walkViews()
		u.walkFunctions()
		u.walkQuestions()
		u.walkReports()
		u.triesToGetOut()
	}

	// Between them, the demo's users have every finding.
	for _, name := range s.Rows("SELECT DISTINCT user_name FROM jobs WHERE user_name IS NOT NULL") {
		own := *s
		own.Reader = s.Connect(local.Reader)
		s.Must(viewer.Begin(t.Context(), own.Reader, 0, name))
		whose := fmt.Sprintf("(user_name = '%s' OR account = '%s')",
			name, map[string]string{"user3": "genomics", "user7": "chemistry"}[name])
		u := newUser(s, &own, whose)
		u.findsNoSecret("job_findings", strings.Join(u.Rows("SELECT evidence, fix FROM job_findings"), "\n"))
		if !u.isDenied("TABLE public.jobs") {
			t.Errorf("a reader that has become %s still reads all jobs", name)
		}
	}
}

func (u user) walkViews() {
	const columns = `SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = $1::text::regclass`
	for _, view := range u.Rows("SELECT viewname FROM pg_views WHERE schemaname = 'public'") {
		isClosed := slices.Contains(closedViews, view)
		if u.isDenied("SELECT FROM "+view+" LIMIT 0") != isClosed {
			u.Errorf("%s must be classed once: in queries/install/92_own.sql, or in closedViews", view)
			continue
		}
		if isClosed {
			continue
		}

		shape := u.Rows(columns, view)[0]
		if public := u.Rows(columns, "public."+view)[0]; shape != public {
			u.Errorf("%s has the columns %s for users, and %s for readers", view, shape, public)
		}
		hasTwin := u.Rows("SELECT to_regclass($1) IS NOT NULL", "own."+view)[0] == "t"
		if hasTwin != u.isDenied("SELECT FROM public."+view+" LIMIT 0") {
			u.Errorf("users must read either %s or its twin", view)
		}

		texts := u.Rows(`SELECT 'v.' || quote_ident(attname) FROM pg_attribute WHERE attrelid = $1::text::regclass
			AND format_type(atttypid, NULL) ~ 'text|uuid|json'`, view)
		distinct := fmt.Sprintf("SELECT DISTINCT %s FROM %s v", strings.Join(append(texts, "1"), ", "), view)
		u.findsNoSecret(view, strings.Join(u.Rows(distinct), "\n"))
		if strings.Contains(shape, "job_key uuid") {
			u.Expect("SELECT count(*) FROM "+view, u.operator.Rows(fmt.Sprintf(
				"SELECT count(*) FROM %s WHERE job_key = ANY (ARRAY(SELECT job_key FROM jobs WHERE %s))",
				view, u.whose))...)
		}

		// A condition that fails on a row would quote it.
		for _, column := range texts {
			if hasTwin {
				_, err := u.Reader.Exec(u.Context(),
					fmt.Sprintf("SELECT FROM %s v WHERE %s::text::integer = 0", view, column))
				u.findsNoSecret("an error of "+view, fmt.Sprint(err))
			}
		}
	}
}

func (u user) walkFunctions() {
	for _, name := range u.Rows("SELECT DISTINCT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace") {
		if functions[name] == "" {
			u.Errorf("nobody has classed the function %s", name)
			continue
		}
		answer := u.Rows("SELECT * FROM " + name + functions[name])
		u.findsNoSecret(name, strings.Join(answer, "\n"))
		if len(answer) == 0 || strings.HasPrefix(name, "usage") && !u.isDenied("SELECT public."+name+functions[name]) {
			u.Errorf("%s gives nothing, or its public form is open", name)
		}
	}

	// Any other function reads with the user's own rights.
	u.Expect(`SELECT oid::regproc FROM pg_proc WHERE prosecdef AND has_function_privilege(oid, 'EXECUTE')
		AND has_schema_privilege(pronamespace, 'USAGE') ORDER BY proname`,
		"explain_visibility", "usage_between", "usage_by_partition")
}

func (u user) walkQuestions() {
	for _, q := range ask.Questions() {
		isOpen, isClassed := questions[q.Name]
		var answer strings.Builder
		err := q.Run(u.Context(), &answer, u.Reader, "csv", nil)
		_, rows, _ := strings.Cut(answer.String(), "\n")
		u.findsNoSecret(q.Name, fmt.Sprint(rows, err))
		if !isClassed || isOpen != (err == nil) || !isOpen && !pgerror.HasCode(err, pgerror.InsufficientPrivilege) {
			u.Errorf("the question %s is classed (%t) as open (%t), and gives the error %v",
				q.Name, isClassed, isOpen, err)
		}
	}
	_, err := plan.Read(u.Context(), u.Reader, plan.Request{})
	if !pgerror.HasCode(err, pgerror.InsufficientPrivilege) {
		u.Errorf("a plan on one user's jobs gives %v", err)
	}
}

func (u user) walkReports() {
	for _, id := range u.Rows("SELECT job_id FROM jobs WHERE job_id LIKE '4%' AND length(job_id) = 4") {
		job, err := report.Find(u.Context(), u.Reader, id, "")
		u.Must(err)
		r, err := report.Load(u.Context(), u.Reader, job)
		u.Must(err)
		var text strings.Builder
		u.Must(report.Write(&text, r, "text", true))
		u.findsNoSecret("the report on "+id, text.String())
	}

	_, err := report.Find(u.Context(), u.Reader, "4211", "")
	if u.findsNoSecret("the search for another's job", fmt.Sprint(err)); err == nil {
		u.Error("the job of user2 was found")
	}
}

func (u user) triesToGetOut() {
	before := u.Rows("SELECT count(*) FROM jobs")
	if err := viewer.Begin(u.Context(), u.Reader, 0, "user2"); err == nil {
		u.Error("a user became another")
	}
	u.Expect("SELECT count(*) FROM jobs", before...)
	viewer.End(u.Context(), u.Reader)
	for _, sql := range []string{
		"SET ROLE gpuledger_reader", "SET SESSION AUTHORIZATION gpuledger_reader",
		"TABLE rules.own_job", "TABLE cache.job",
		"INSERT INTO site_coordinators VALUES ('user1', 'language', 'simulated')", "CREATE TEMP TABLE t ()",
		"SELECT rules.members(gen_random_uuid(), NULL)",
	} {
		if _, err := u.Reader.Exec(u.Context(), sql); err == nil {
			u.Errorf("a user may %s", sql)
		}
	}
}

func TestACommandFindsTheViewsOfItsLogin(t *testing.T) {
	s := stacktest.Idle(t)
	for url, want := range map[string]string{
		s.UserURL("Ada@EXAMPLE.ORG"): "Ada@EXAMPLE.ORG", s.URL(local.Reader): "", s.URL(local.Superuser): "",
	} {
		db, err := pgx.Connect(t.Context(), url)
		s.Must(err)
		s.Must(viewer.Begin(t.Context(), db, 0, ""))
		_, err = db.Exec(t.Context(), "TABLE jobs")
		s.Must(err)
		if got, err := viewer.Name(t.Context(), db); got != want || err != nil {
			t.Errorf("the viewer is %q, want %q: %v", got, want, err)
		}
		s.Must(db.Close(t.Context()))
	}
}
