// Package viewer points a connection at the views that its login may read. Postgres decides what those show.
package viewer

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// SettleSQL has a login of the role gpuledger_user find the views of the schema own under their plain names.
// It does nothing for any other.
const SettleSQL = `SELECT set_config('search_path', 'own, public', false)
	WHERE has_schema_privilege(to_regnamespace('own')::oid, 'USAGE')
	  AND NOT has_table_privilege(to_regclass('public.jobs')::oid, 'SELECT')`

// A Span is for how long a reader becomes a user.
type Span bool

// The values are those of set_config's is_local.
const (
	ForConnection  Span = false
	ForTransaction Span = true
)

// Become gives up a reader's rights for those of a user.
func Become(ctx context.Context, db *pgx.Conn, user string, span Span) error {
	const query = `SELECT set_config('gpuledger.viewer', $1, $2), set_config('role', 'gpuledger_user', $2),
		set_config('search_path', 'own, public', $2)`
	if _, err := db.Exec(ctx, query, user, bool(span)); err != nil {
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
