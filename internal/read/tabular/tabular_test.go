package tabular_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/read/tabular"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

func output(s *stacktest.Stack, format, query string) string {
	s.Helper()
	var out strings.Builder
	s.Must(tabular.Query(s.Context(), &out, s.Reader, format, query))
	return out.String()
}

func TestTextFormats(t *testing.T) {
	s := stacktest.Idle(t)
	for _, c := range []struct{ value, table, csv, json string }{
		{"NULL::integer", "∅", "", "null"},
		{"''", "", `""`, `""`},
		{"false", "false", "false", "false"},
		{"-1.50", "-1.50", "-1.50", "-1.50"},
		{"18446744073709551615", "18446744073709551615", "18446744073709551615", "18446744073709551615"},
		{"1e300::float8", "1e+300", "1e+300", "1e+300"},
		{"'NaN'::float8", "NaN", "NaN", `"NaN"`},
		{"'-Infinity'::numeric", "-Infinity", "-Infinity", `"-Infinity"`},
		{"'{9007199254740993,NULL}'::bigint[]", "{9007199254740993,NULL}", `"{9007199254740993,NULL}"`, "[9007199254740993,null]"},
		{"ARRAY['', 'NULL']", `{"","NULL"}`, `"{"""",""NULL""}"`, `["","NULL"]`},
		{"'{}'::text[]", "{}", "{}", "[]"},
		{"'{{1},{2}}'::int[]", "{{1},{2}}", `"{{1},{2}}"`, `"{{1},{2}}"`},
		{`E'{\n"a": 1.0}'::json`, `{\n"a": 1.0}`, "\"{\n\"\"a\"\": 1.0}\"", `{"a":1.0}`},
		{"'-1 day'::interval", "-1 days", "-1 days", `"-1 days"`},
		{"'infinity'::timestamptz", "infinity", "infinity", `"infinity"`},
		{"'add<a, b>(c&)'", "add<a, b>(c&)", `"add<a, b>(c&)"`, `"add<a, b>(c&)"`},
		{"'=1+1'", "=1+1", "'=1+1", `"=1+1"`},
		{"'+1'", "+1", "'+1", `"+1"`},
		{"'-x'", "-x", "'-x", `"-x"`},
		{"' @a'", "@a", "' @a", `" @a"`},
		{"'a;=1'", "a;=1", `"a;=1"`, `"a;=1"`},
		{`E'\x1b[2J\u202e日'`, `\x1b[2J\u202e日`, "\x1b[2J\u202e日", `"\u001b[2J\u202e日"`},
	} {
		query := "SELECT " + c.value + " AS v"
		if lines := strings.Split(output(s, "table", query), "\n"); strings.TrimSpace(lines[2]) != c.table || lines[3] != "(1 row)" {
			t.Errorf("%s as a table: got %q", c.value, lines)
		}
		if got := output(s, "csv", query); got != "v\n"+c.csv+"\n" {
			t.Errorf("%s as CSV: got %q", c.value, got)
		}
		if got := output(s, "json", query); got != "[\n{\"v\":"+c.json+"}\n]\n" || !json.Valid([]byte(got)) {
			t.Errorf("%s as JSON: got %q", c.value, got)
		}
	}
	const names = `SELECT i AS a, 0 AS a, 0 AS "=b" FROM generate_series(1, 2) i`
	for _, c := range [][3]string{
		{"CSV", names, "a,a,'=b\n1,0,0\n2,0,0\n"},
		{"json", names, "[\n" + `{"a":1,"a_2":0,"=b":0},` + "\n" + `{"a":2,"a_2":0,"=b":0}` + "\n]\n"},
		{"json", "SELECT '2025-03-01 10:00:00.5+01'::timestamptz AS t", "[\n{\"t\":\"2025-03-01T09:00:00.5Z\"}\n]\n"},
		{"json", "SELECT job_id FROM jobs", "[\n]\n"},
		{"csv", "SELECT job_id FROM jobs", "job_id\n"},
	} {
		if got := output(s, c[0], c[1]); got != c[2] {
			t.Errorf("%s as %s: got %q", c[1], c[0], got)
		}
	}
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, syscall.EPIPE }

// This query would take days to drain.
const endless = "SELECT generate_series(1, 1e13::bigint), repeat('x', 500)"

func TestAFailedWriteStopsTheQuery(t *testing.T) {
	s := stacktest.Idle(t)
	for _, format := range []string{"csv", "json", "parquet"} {
		if err := tabular.Query(t.Context(), closedPipe{}, s.Reader, format, endless); err == nil || !strings.Contains(err.Error(), "broken pipe") {
			t.Errorf("%s: got %v", format, err)
		}
	}
	if err := tabular.Query(t.Context(), closedPipe{}, s.Reader, "table", "SELECT 1"); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("table: got %v", err)
	}
	if err := tabular.Query(t.Context(), io.Discard, s.Reader, "table", "SELECT generate_series(1, 1e13::bigint)"); err == nil || !strings.Contains(err.Error(), "LIMIT") {
		t.Errorf("got %v", err)
	}
}

func TestEvenTheOwnerOnlyReads(t *testing.T) {
	s := stacktest.Idle(t)
	s.Exec("CREATE TABLE notes AS SELECT 1 AS n")
	for _, query := range []string{
		"DELETE FROM notes", "WITH gone AS (DELETE FROM notes RETURNING n) SELECT * FROM gone", "DROP TABLE notes", "COMMIT; DELETE FROM notes",
	} {
		if err := tabular.Query(t.Context(), io.Discard, s.Admin, "csv", query); err == nil {
			t.Errorf("%s: no error", query)
		}
	}
	var left int
	if err := s.Admin.QueryRow(t.Context(), "SELECT count(*) FROM notes").Scan(&left); err != nil || left != 1 {
		t.Errorf("got %d rows and %v", left, err)
	}
}

func TestCommand(t *testing.T) {
	s := stacktest.Idle(t)
	t.Setenv("GPULEDGER_DATABASE_URL", s.URL(local.Reader))
	for _, c := range []struct {
		args        []string
		stdin, want string
	}{
		{[]string{"--format", "csv", "-"}, "\ufeff-- saved on Windows\r\nSELECT 1 AS n;\r\n", "n\n1\n"},
		{[]string{"--timeout", "200ms", "SELECT pg_sleep(600)"}, "", "stopped after 200ms"},
		{[]string{"--format", "parquet", "--timeout", "200ms", "SELECT pg_sleep(600)"}, "", "stopped after 200ms"},
		{[]string{"--format", "parquet", "SELECT current_setting('statement_timeout')::integer"}, "", `"1h"`},
		{[]string{"--timeout", "1us", "SELECT 1"}, "", "--timeout must be"},
		{[]string{"SELECT", "1"}, "", "in quotes"},
		{[]string{"--format", "xml", "SELECT 1"}, "", "choose from csv, json, parquet, table"},
		{[]string{"-"}, "SELECT 1,\n  'é', nope FROM jobs", "at line 2, column 8: nope FROM jobs"},
		{[]string{"SELECT job_idd FROM jobs"}, "", `"jobs.job_id"`},
		{[]string{"SELECT * FROM job"}, "", "pg_views"},
		{[]string{"SELECT * FROM ledger.process"}, "", "Only the views"},
		{[]string{"SELECT * FROM jobs WHERE job_id = 7"}, "", "put it in quotes"},
		{[]string{"SELECT 1; SELECT 2"}, "", "one statement at a time"},
		{[]string{`\d jobs`}, "", "gpuledger psql-env"},
		{[]string{"COPY (SELECT 1) TO STDOUT"}, "", "write a SELECT"},
		{[]string{""}, "", "write a SELECT"},
	} {
		cmd := exec.Command(stacktest.Binary(t), append([]string{"sql"}, c.args...)...)
		cmd.Stdin = strings.NewReader(c.stdin)
		got, err := cmd.CombinedOutput()
		if succeeds := string(got) == c.want; !strings.Contains(string(got), c.want) || succeeds != (err == nil) {
			t.Errorf("%q: got %v and %s", c.args, err, got)
		}
	}

	t.Run("on a terminal", func(t *testing.T) {
		for format, want := range map[string]string{"csv": `\x1b[2J\u009b`, "json": `\u001b[2J\u009b`, "parquet": "FILE.parquet"} {
			cmd := exec.Command(testenv.Program(t, "script"), "-qc", `"$BINARY" sql --format `+format+` "$QUERY"`, "/dev/null")
			cmd.Env = append(cmd.Environ(), "SHELL=/bin/sh", "BINARY="+stacktest.Binary(t), `QUERY=SELECT E'\x1b[2J\u009b'`)
			if got, err := cmd.Output(); !bytes.Contains(got, []byte(want)) {
				t.Errorf("%s: got %v and %q", format, err, got)
			}
		}
	})
}
