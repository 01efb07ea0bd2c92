// Package pgerror classifies the errors of Postgres by their SQLSTATE codes, since their words depend on the
// server's version and language.
package pgerror

import (
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// These codes have the names that the Postgres manual gives them.
const (
	UnableToConnect        = "08001" // said by a hub of a member
	ProtocolViolation      = "08P01" // PgBouncer gives it for every refusal
	UniqueViolation        = "23505"
	CheckViolation         = "23514"
	ReadOnlySQLTransaction = "25006"
	InvalidAuthorization   = "28000"
	InvalidPassword        = "28P01"
	InvalidCatalogName     = "3D000"
	SerializationFailure   = "40001"
	InsufficientPrivilege  = "42501"
	SyntaxError            = "42601"
	UndefinedColumn        = "42703"
	UndefinedFunction      = "42883" // or operator
	UndefinedTable         = "42P01"
	DuplicateDatabase      = "42P04"
	QueryCanceled          = "57014" // by statement_timeout, or by an administrator
	RaiseException         = "P0001" // by a function itself
)

// badDataClasses are the classes of codes that a statement's data causes.
var badDataClasses = []string{
	"21", // cardinality violation
	"22", // data exception
	"23", // integrity constraint violation
	"54", // program limit exceeded
	"P0", // raised in PL/pgSQL
}

// HasCode reports whether Postgres answered with one of the codes.
func HasCode(err error, codes ...string) bool {
	failure, isAnswer := errors.AsType[*pgconn.PgError](err)
	return isAnswer && slices.Contains(codes, failure.Code)
}

// IsRefusedLogin reports whether a server answered, and would not let the role into the database.
func IsRefusedLogin(err error) bool {
	return HasCode(err,
		InvalidAuthorization, InvalidPassword, InvalidCatalogName, InsufficientPrivilege, ProtocolViolation)
}

// IsBadData reports whether Postgres refused a statement because of its data, so that a retry would fail again.
func IsBadData(err error) bool {
	failure, isAnswer := errors.AsType[*pgconn.PgError](err)
	if !isAnswer {
		return false
	}
	if failure.Code == CheckViolation && failure.ConstraintName == "" {
		return false // a partition is missing, and housekeeping will create it
	}
	return slices.ContainsFunc(badDataClasses, func(class string) bool {
		return strings.HasPrefix(failure.Code, class)
	})
}
