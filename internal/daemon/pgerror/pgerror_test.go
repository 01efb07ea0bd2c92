package pgerror_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
)

func TestOnlyTheDataMakesBadData(t *testing.T) {
	for name, c := range map[string]struct {
		err       error
		isBadData bool
	}{
		"no error":          {nil, false},
		"a code in words":   {errors.New("integer out of range (SQLSTATE 22003)"), false},
		"out of range":      {&pgconn.PgError{Code: "22003"}, true},
		"wrapped":           {fmt.Errorf("store: %w", &pgconn.PgError{Code: "21000"}), true},
		"too large a row":   {&pgconn.PgError{Code: "54000"}, true},
		"raised by a rule":  {&pgconn.PgError{Code: "P0001"}, true},
		"broken constraint": {&pgconn.PgError{Code: pgerror.CheckViolation, ConstraintName: "positive"}, true},
		"missing partition": {&pgconn.PgError{Code: pgerror.CheckViolation}, false},
		"full disk":         {&pgconn.PgError{Code: "53100"}, false},
		"deadlock":          {&pgconn.PgError{Code: "40P01"}, false},
	} {
		if got := pgerror.IsBadData(c.err); got != c.isBadData {
			t.Errorf("%s: got %t, want %t", name, got, c.isBadData)
		}
	}
}

func TestHasCodeReadsNoWords(t *testing.T) {
	exists := fmt.Errorf("create: %w", &pgconn.PgError{Code: pgerror.DuplicateDatabase, Message: "28P01"})
	if !pgerror.HasCode(exists, pgerror.QueryCanceled, pgerror.DuplicateDatabase) {
		t.Error("the second of two codes is not found")
	}
	if pgerror.HasCode(exists, pgerror.InvalidPassword) || pgerror.HasCode(nil, pgerror.InvalidPassword) {
		t.Error("found a code that the error does not have")
	}
}
