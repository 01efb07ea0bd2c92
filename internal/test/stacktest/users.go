package stacktest

import (
	"context"
	"fmt"
	"net/url"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/demo/local"
)

// UserURL makes a login of the role gpuledger_user as the manual says, and returns how it reaches the database.
func (s *Stack) UserURL(name string) string {
	s.Helper()
	role := pgx.Identifier{name}.Sanitize()
	var exists bool // roles are the server's, which tests share
	s.Must(s.Admin.QueryRow(s.Context(), "SELECT to_regrole($1) IS NOT NULL", role).Scan(&exists))
	if !exists {
		s.Exec(fmt.Sprintf("CREATE ROLE %s LOGIN IN ROLE gpuledger_user PASSWORD 'test'", role))
	}

	address, err := url.Parse(s.URL(local.Reader))
	s.Must(err)
	address.User = url.UserPassword(name, "test")
	return address.String()
}

// AsUser returns the same stack, with a reader that has logged in as a user.
func (s *Stack) AsUser(name string) *Stack {
	s.Helper()
	address := s.UserURL(name)
	s.Exec(fmt.Sprintf("ALTER ROLE %s IN DATABASE %s SET search_path = own, public",
		pgx.Identifier{name}.Sanitize(), s.database))

	conn, err := pgx.Connect(s.Context(), address)
	s.Must(err)
	s.Cleanup(func() { _ = conn.Close(context.Background()) })
	user := *s
	user.Reader = conn
	return &user
}
