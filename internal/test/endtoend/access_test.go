package endtoend

import (
	"errors"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gpuledger/gpuledger/internal/demo/local"
)

// get returns the status of a page, as a browser would reach it.
func (s shell) get(url string) string {
	s.Helper()
	jar, _ := cookiejar.New(nil) // it fails for no options
	response, err := (&http.Client{Jar: jar}).Get(url)
	s.must(err)
	defer response.Body.Close()
	return strconv.Itoa(response.StatusCode)
}

// checkRoles connects as psql would, with no read-only transaction to help.
func checkRoles(s shell, stack local.Address) {
	neither := []string{
		"CREATE TABLE t ()",
		"CREATE SCHEMA s",
		"SELECT 1 INTO t",
		"CREATE TABLE ledger.t ()",
		"CREATE TABLE rules.t ()",
		"CREATE FUNCTION f() RETURNS int RETURN 1",
		"DROP VIEW gpus CASCADE",
		"DROP TABLE ledger.process CASCADE",
		"TRUNCATE ledger.host CASCADE",
		"DELETE FROM gpuledger_migrations",
		"COMMENT ON VIEW gpus IS ''",
		"CALL rules.describe('gpus', '')",
		"DELETE FROM quarantine",
		"SET ROLE gpuledger_owner",
		"SELECT set_config('role', 'gpuledger_owner', false)",
		"CREATE ROLE r",
		"CREATE DATABASE d",
		"ALTER SYSTEM SET work_mem = '1MB'",
		"SELECT lo_create(0)",
		"SELECT lo_from_bytea(0, 'x')",
		"SELECT pg_logical_emit_message(false, 'a', 'b')",
		"COPY (SELECT 1) TO '" + s.path("copy") + "'",
		"COPY (SELECT 1) TO PROGRAM 'true'",
		"SELECT pg_read_file('PG_VERSION')",
	}
	for role, statements := range map[string][]string{
		local.Ingester: neither,
		local.Reader: append(neither,
			"DELETE FROM ledger.host",
			"SELECT FROM ledger.host",
			"CREATE TEMPORARY TABLE t ()",
			"SET ROLE gpuledger_ingest",
			"WITH gone AS (DELETE FROM ledger.host RETURNING 1) SELECT FROM gone",
			"DO $$BEGIN DELETE FROM cache.mark; END$$",
			"EXPLAIN ANALYZE DELETE FROM ledger.host",
			"COMMIT; SET default_transaction_read_only = off; DELETE FROM ledger.host"),
	} {
		db, err := pgx.Connect(s.Context(), stack.DatabaseURL(role))
		s.must(err)
		defer db.Close(s.Context())
		for _, sql := range statements {
			const insufficientPrivilege = "42501"
			_, err := db.Exec(s.Context(), sql)
			if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != insufficientPrivilege {
				s.Errorf("%s: %s: got %v", role, sql, err)
			}
		}
	}
	// What no list of phrasings can show: nothing is granted that could write.
	s.expect(`SELECT oid::regclass::text FROM pg_class WHERE relnamespace <> 'pg_catalog'::regnamespace
			AND has_table_privilege(oid, 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')
		UNION ALL SELECT nspname FROM pg_namespace WHERE has_schema_privilege(oid, 'CREATE')
		UNION ALL SELECT datname FROM pg_database
			WHERE datallowconn AND has_database_privilege(oid, 'CREATE, TEMPORARY')
		UNION ALL SELECT proname FROM pg_proc WHERE prosecdef AND has_function_privilege(oid, 'EXECUTE')
			AND has_schema_privilege(pronamespace, 'USAGE')
			AND (provolatile = 'v' OR NOT coalesce(proconfig::text LIKE '%search_path=%', false))`, "")

	// The sql command reads only, even with the owner's password.
	owner := s.with("GPULEDGER_DATABASE_URL=" + stack.DatabaseURL(local.Owner))
	owner.fails("read-only transaction", "gpuledger", "sql", "DELETE FROM ledger.host")
	owner.fails("multiple commands", "gpuledger", "sql", "COMMIT; DELETE FROM ledger.host")
	owner.fails("invalid transaction termination",
		"gpuledger", "sql", "DO $$BEGIN COMMIT; DELETE FROM ledger.host; END$$")
	s.fails("stopped after 50ms", "gpuledger", "sql", "--timeout", "50ms", "SELECT pg_sleep(600)")
	s.expect("SELECT count(*) FROM hosts", "1")
}

func TestErrorsQuoteNoSecret(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	const secret = "hunter2"
	closed := "127.0.0.1:" + s.freePort()
	s.run("gpuledger", "credentials", "keys")
	seed := strings.TrimSpace(s.read(s.path("keys/importer.nk")))
	s.write("bad.yaml", "database-url postgres://u:hunter2@"+closed+"/d")
	s.write("bad.nk", seed[:50])
	for _, line := range []string{
		"sql x --database-url postgres://u:hunter2@CLOSED/d",
		"sql x --database-url postgres://u:hunter2%zz@CLOSED/d",
		"sql x --database-url postgres://u:hunter2@CLOSED/d?sslmode=always",
		"sql x --database-url postgres://CLOSED/d?password=hunter2&sslmode=always",
		"sql x --database-url postgres://CLOSED/hunter2@CLOSED/d",
		"migrate --database-url postgres://u:hunter2@CLOSED/d",
		"sql x --databse-url=postgres://u:hunter2@CLOSED/d",
		"migrate postgres://u:hunter2@CLOSED/d",
		"sql x --config bad.yaml",
		"import " + os.DevNull + " --nats-url nats://u:hunter2@CLOSED",
		"simulate --nats-url nats://u:hunter2%zz@CLOSED",
		"simulate --nats-url nats://hunter2@CLOSED",
		"simulate --nats-url CLOSED --nats-credential " + seed,
		"simulate --nats-url CLOSED --nats-credential bad.nk",
	} {
		argv := strings.Fields("gpuledger " + strings.ReplaceAll(line, "CLOSED", closed))
		output := s.fails("gpuledger: ", argv...)
		if strings.Contains(output, secret) || strings.Contains(output, seed[:50]) {
			t.Errorf("%s:\n%s", line, output)
		}
	}
	collector := s.start("gpuledger", "collect", "--root", s.node("gpu1"), "--log-level", "debug",
		"--nats-url", "nats://u:hunter2@"+closed)
	collector.await("level=WARN")
	if strings.Contains(collector.output(), secret) {
		t.Errorf("a collector in an outage:\n%s", collector.output())
	}
}
