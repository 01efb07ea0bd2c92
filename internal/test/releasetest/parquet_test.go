package releasetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// The expressions cover every type that Parquet stores in a way of its own.
// In them i runs from -1500 to 1500, and every seventh is NULL.
var parquetExpressions = []string{
	"i % 3 = 0", "i::smallint", "i", "i * 3074457345618258::bigint", "i::real / 7", "i::float8 / 7", "'NaN'::float8",
	"(i % 10)::numeric(1)", "(i / 16.0)::numeric(4, 2)", "(i * 6e14)::numeric(18)", "(i * 6e22)::numeric(38)",
	"i::numeric(40, 1)", "i / 7.0", "i * interval '1 month 1 day 0.000001 s'", "date '1970-01-01' + i",
	"timestamp '1970-01-01' + i * interval '1.000001 s'", "to_timestamp(i * 1e6)", "int4send(i)", "''::bytea",
	"repeat('é', i % 5)", "md5(i::text)::uuid", "jsonb_build_object('i', i)", "NULL::text",
}

func TestParquetFilesHaveTheReleasesTypesAndValues(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		duckdb := testenv.Program(t, "duckdb")
		s := stacktest.Idle(t)

		query := "SELECT 0 AS first"
		for n, expression := range parquetExpressions {
			query += fmt.Sprintf(", %s AS scalar_%d", expression, n)
			query += fmt.Sprintf(", (ARRAY[%[1]s, NULL, %[1]s])[1:i %% 4] AS list_%d", expression, n)
		}
		query += " FROM generate_series(-1500, 1500) n, nullif(n, n / 7 * 7) i"

		read := func(b build) []string {
			file := filepath.Join(t.TempDir(), "rows.parquet")
			exported := newProgram(t, b).connectedTo(s).run("sql", "--format", "parquet", query)
			must(t, os.WriteFile(file, []byte(exported), 0o600))
			shown := runIn(t, filepath.Dir(file), duckdb, "-list", "-c",
				"FROM parquet_schema('rows.parquet'); FROM 'rows.parquet'")
			return strings.Split(shown, "\n")
		}
		was, is := read(release), read(today(t))
		if len(was) != len(is) {
			t.Fatalf("DuckDB showed %d lines, and now shows %d", len(was), len(is))
		}
		for i := range was {
			if was[i] != is[i] {
				t.Fatalf("DuckDB's line %d\nwas %s\nis  %s", i+1, was[i], is[i])
			}
		}
	})
}
