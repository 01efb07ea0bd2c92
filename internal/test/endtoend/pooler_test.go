package endtoend

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// A pool of one connection for each role shows whatever a client leaves behind on it.
const pgBouncerSettings = `[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = logins
pool_mode = transaction
default_pool_size = 1
ignore_startup_parameters = %s
`

// pgBouncer returns the stack, with URLs that lead through the pooler.
func (s shell) pgBouncer(stack *stacktest.Stack, ignored string) *stacktest.Stack {
	program := testenv.Program(s, "pgbouncer")
	var logins strings.Builder
	for role, password := range stack.Server.Passwords {
		fmt.Fprintf(&logins, "%q %q\n", role, password)
	}
	s.write("logins", logins.String())
	port := s.freePort()
	settings := s.write(port+".ini", fmt.Sprintf(pgBouncerSettings, stack.Server.Port, port, ignored))
	s.unprivileged().start(program, settings).await("process up")

	pooled := *stack
	pooled.Server = &local.Postgres{Passwords: stack.Server.Passwords}
	pooled.Server.Port, _ = strconv.Atoi(port)
	return &pooled
}

func TestEveryReaderWorksThroughPgBouncer(t *testing.T) {
	t.Parallel()
	demo := stacktest.New(t)
	s := newShell(t).with("GPULEDGER_NATS_URL=" + demo.NATSURL)
	pooled := s.pgBouncer(demo, "")
	demo.Demo()
	readsTheDemo(s, demo, pooled)

	s = s.reading(pooled)
	s.wait()
	s.run("gpuledger", "report", "4219", "--as", "user1", "--timeout", "77s")
	s.run("gpuledger", "sql", "SELECT set_config('statement_timeout', '78s', false)")
	psql, err := local.PostgresProgram("", "psql")
	s.must(err)
	const session = `SELECT current_user, current_schema(), current_setting('statement_timeout'),
		(SELECT count(*) FROM pg_prepared_statements)`
	if got := s.run(psql, "-XAtc", session, pooled.URL(local.Reader)); got != "gpuledger_reader|public|0|0\n" {
		t.Errorf("the pool's next client finds %s", got)
	}
}

func TestAnIngesterRefusesPgBouncer(t *testing.T) {
	t.Parallel()
	stack := stacktest.Idle(t)
	s := newShell(t).with("GPULEDGER_NATS_URL=" + stack.NATSURL)
	for ignored, want := range map[string]string{
		"": "unsupported startup parameter",
		"jit,synchronous_commit,idle_in_transaction_session_timeout": "synchronous_commit did not reach Postgres",
	} {
		url := s.pgBouncer(stack, ignored).URL(local.Ingester)
		said := s.fails(want, "gpuledger", "ingest", "--database-url", url)
		if !strings.Contains(said, "Postgres itself") {
			t.Errorf("it gives no advice: %s", said)
		}
	}
}
