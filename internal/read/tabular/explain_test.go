package tabular_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gpuledger/gpuledger/internal/read/tabular"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestAdviceDoesNotDependOnTheServersLanguage(t *testing.T) {
	s := stacktest.Idle(t)
	const oneStatement, quotes = "one statement at a time", "put it in quotes"
	for query, want := range map[string]string{
		"SELECT 1; SELECT 2":                            oneStatement,
		"SELECT 'multiple commands'::integer":           "",
		"SELECT FROM FROM":                              "",
		"SELECT 'é' FROM jobs WHERE job_id = 7":         quotes,
		"SELECT 1 FROM jobs j WHERE j.job_id IN (7, 8)": quotes,
		"SELECT job_id FROM jobs WHERE user_name = 7":   "",
		"SELECT job_id + 1 FROM jobs":                   "",
	} {
		err := tabular.Query(t.Context(), io.Discard, s.Reader, "csv", query)
		failure, ok := errors.AsType[*pgconn.PgError](err)
		if !ok {
			t.Fatalf("%s: got %v", query, err)
		}
		failure.Message = "Fehler"

		explained := tabular.Explain(failure, query).Error()
		for _, advice := range []string{oneStatement, quotes} {
			if strings.Contains(explained, advice) != (advice == want) {
				t.Errorf("%s: got %q, want the advice %q", query, explained, want)
			}
		}
	}
}
