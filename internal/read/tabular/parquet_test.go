package tabular_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/parquet/file"

	"github.com/gpuledger/gpuledger/internal/read/tabular"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func TestDuckDBReadsParquet(t *testing.T) {
	duckdb := testenv.Program(t, "duckdb")
	s := stacktest.Idle(t)
	for value, want := range map[string]string{
		"true":                              "BOOLEAN|true",
		"-7::smallint":                      "SMALLINT|-7",
		"NULL::integer":                     "INTEGER|NULL",
		"9007199254740993":                  "BIGINT|9007199254740993",
		"0.1::float8":                       "DOUBLE|0.1",
		"'-Infinity'::real":                 "FLOAT|-inf",
		"18446744073709551615::numeric(20)": "DECIMAL(20,0)|18446744073709551615",
		"sum(9007199254740993) + 0.25":      "DECIMAL(38,12)|9007199254740993.250000000000",
		"(1 - 1e38)::numeric(38)":           "DECIMAL(38,0)|-" + strings.Repeat("9", 38),
		"'{-99.9,99.9}'::numeric(3, 1)[]":   "DECIMAL(3,1)[]|[-99.9, 99.9]",
		"-2 / 3.0":                          "DECIMAL(38,12)|-0.666666666667",
		"'=SUM(é)'":                         "VARCHAR|=SUM(é)",
		"''":                                "VARCHAR|",
		`'{"a": 1}'::jsonb`:                 `VARCHAR|{"a": 1}`,
		`'\x00ff'::bytea`:                   `BLOB|\x00\xFF`,
		"'2025-03-01'::date":                "DATE|2025-03-01",
		"'1 day 1.5 s'::interval":           "DOUBLE|86401.5",
		"'{1,NULL,3}'::bigint[]":            "BIGINT[]|[1, NULL, 3]",
		"'{}'::text[]":                      "VARCHAR[]|[]",
		"'2025-03-01 10:00:00.000001+01'::timestamptz": "TIMESTAMP WITH TIME ZONE|2025-03-01 09:00:00.000001+00",
		"'2025-03-01 10:00'::timestamp":                "TIMESTAMP|2025-03-01 10:00:00",
	} {
		var out bytes.Buffer
		s.Must(tabular.Query(t.Context(), &out, s.Reader, "parquet", "SELECT 0 AS v, "+value+" AS v"))
		path := filepath.Join(t.TempDir(), "out.parquet")
		s.Must(os.WriteFile(path, out.Bytes(), 0o600))

		query := "SELECT typeof(v_2), v_2 FROM '" + path + "'"
		cmd := exec.Command(duckdb, "-list", "-noheader", "-nullvalue", "NULL", "-c", query)
		cmd.Env = append(cmd.Environ(), "TZ=UTC")
		got, err := cmd.CombinedOutput()
		if err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("%s: got %s, %v; want %s", value, got, err, want)
		}
	}
}

func TestParquetStreamsInRowGroups(t *testing.T) {
	s := stacktest.Idle(t)
	for query, want := range map[string][2]int64{
		"SELECT i, repeat('x', 10000) FROM generate_series(1, 4000) i": {4000, 2},
		"SELECT * FROM kernel_launches":                                {0, 0},
	} {
		var out bytes.Buffer
		s.Must(tabular.Query(t.Context(), &out, s.Reader, "parquet", query))
		read, err := file.NewParquetReader(bytes.NewReader(out.Bytes()))
		s.Must(err)
		got := [2]int64{read.NumRows(), int64(read.NumRowGroups())}
		if got != want {
			t.Errorf("%s: got %d rows and row groups", query, got)
		}
	}
}

func TestAFailedQueryLeavesNoParquetFile(t *testing.T) {
	s := stacktest.Idle(t)
	for query, want := range map[string]string{
		"SELECT 1 / (4000 - i), repeat(md5(i::text), 320) FROM generate_series(1, 4000) i": "division by zero",
		"SELECT 'NaN'::numeric AS ratio": "column ratio",
		"SELECT 1e30 AS large":           "does not fit",
		"SELECT '{{1},{2}}'::int[]":      "flat array",
		"SELECT 'infinity'::timestamptz": "cast the column",
	} {
		var out bytes.Buffer
		err := tabular.Query(t.Context(), &out, s.Reader, "parquet", query)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", query, err)
		}
		if _, err := file.NewParquetReader(bytes.NewReader(out.Bytes())); err == nil {
			t.Errorf("%s: the file can be read", query)
		}
	}
}
