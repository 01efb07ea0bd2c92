// Package viewer opens the transaction in which a command or a page reads, on the views that its login may read.
// Postgres decides what those show. No setting outlasts the transaction, so a pooler may share the connection.
package viewer

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// TimeoutGrace lets Postgres stop a query itself before its connection is closed.
	TimeoutGrace = time.Second
	// LongestTimeout fits the 32 bits of Postgres's settings, in milliseconds and with the grace.
	LongestTimeout = 576 * time.Hour
)

// UTCSQL is for a transaction that reads typed dates, and has filters that cost nothing when they are empty.
const UTCSQL = "SET LOCAL timezone = 'UTC'; SET LOCAL plan_cache_mode = force_custom_plan"

// Compiling the views takes longer than running them. The last statement has a login of the role gpuledger_user
// find the views of the schema own under their plain names, and does nothing for any other.
const beginSQL = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
	SET LOCAL jit = off;
	SET LOCAL client_connection_check_interval = '1s';
	SET LOCAL statement_timeout = %d;
	SELECT set_config('search_path', 'own, public', true)
	WHERE has_schema_privilege(to_regnamespace('own')::oid, 'USAGE')
	  AND NOT has_table_privilege(to_regclass('public.jobs')::oid, 'SELECT');`

const abandonedSQL = "SET LOCAL idle_in_transaction_session_timeout = %[1]d; SET LOCAL tcp_user_timeout = %[1]d"

// QueryMode is for a connection that queries only between Begin and End. It names no prepared statement.
const QueryMode = pgx.QueryExecModeDescribeExec

// Begin opens a read-only transaction on one snapshot. The server enforces the timeout, even if this program is
// killed or suspended; 0 is none. With a user, a reader gives up its rights for that user's.
func Begin(ctx context.Context, db *pgx.Conn, timeout time.Duration, user string) error {
	timeout = min(timeout, LongestTimeout)
	sql := fmt.Sprintf(beginSQL, timeout.Milliseconds())
	if timeout > 0 {
		sql += fmt.Sprintf(abandonedSQL, (timeout + TimeoutGrace).Milliseconds())
	}
	if _, err := db.Exec(ctx, sql); err != nil || user == "" {
		return err
	}
	return become(ctx, db, user)
}

// Join opens a plain read-only transaction, unless one is open already.
func Join(ctx context.Context, db *pgx.Conn) (err error) {
	if !isOpen(db) {
		_, err = db.Exec(ctx, "BEGIN READ ONLY")
	}
	return err
}

// End frees the snapshot and the locks. Nothing was changed, so a failure loses nothing.
func End(ctx context.Context, db *pgx.Conn) {
	if isOpen(db) {
		_, _ = db.Exec(ctx, "ROLLBACK")
	}
}

func isOpen(db *pgx.Conn) bool { return db.PgConn().TxStatus() != 'I' }

func become(ctx context.Context, db *pgx.Conn, user string) error {
	const query = `SELECT set_config('gpuledger.viewer', $1, true), set_config('role', 'gpuledger_user', true),
		set_config('search_path', 'own, public', true)`
	if _, err := db.Exec(ctx, query, user); err != nil {
		return fmt.Errorf("take on the role gpuledger_user, which `gpuledger migrate --print-roles` makes: %w", err)
	}

	became, err := Name(ctx, db)
	if err == nil && became != user {
		err = fmt.Errorf("only a member of gpuledger_reader may see as another user, and only once " +
			"`gpuledger migrate` has given gpuledger_user its rights")
	}
	return err
}

// Name returns the user to whose jobs the connection is limited. It is empty if it sees all.
func Name(ctx context.Context, db *pgx.Conn) (user string, err error) {
	const query = "SELECT CASE current_schema() WHEN 'own' THEN rules.viewer() ELSE '' END"
	err = db.QueryRow(ctx, query).Scan(&user)
	return user, err
}
