package formats

import (
	"database/sql"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// buildRocpd makes the test database, changes it, and returns its path and bytes.
func buildRocpd(t testing.TB, change string) (path, content string) {
	return buildDatabase(t, "testdata/rocpd.sql", change)
}

func buildDatabase(t testing.TB, scriptFile, change string) (path, content string) {
	script, err := os.ReadFile(scriptFile)
	if err != nil {
		t.Fatal(err)
	}
	path = filepath.Join(t.TempDir(), "40 #results.db")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := db.Exec("BEGIN;" + string(script) + change + "; COMMIT"); err != nil {
		t.Fatal(err)
	}
	db.Close()
	bytes, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, string(bytes)
}

func TestRocpd(t *testing.T) {
	path, content := buildRocpd(t, "")
	opened, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	inPlace, err := Read(t.Context(), Source{Reader: opened, Path: path})
	if err != nil {
		t.Fatal(err)
	}
	defer inPlace.Close()
	for _, f := range []*File{inPlace, mustParse(t, zipped(content))} {
		want := []string{
			"scale(float*) 3 9007199254740993+7 [1024 1 1]/[64 1 1]", "reduce(float*) 2 2000+500 [256 1 1]/[256 1 1]",
		}
		if got := described(t, f); !reflect.DeepEqual(got, want) {
			t.Errorf("got %q", got)
		}
		first, second := f.Processes[0], f.Processes[1]
		if first.Host != "n1" || second.Host != "n2" || first.Env["HIP_VISIBLE_DEVICES"] != "1" ||
			second.Env["SLURM_PROCID"] != "1" {
			t.Errorf("got %+v and %+v", first, second)
		}
		if len(first.Topology.Agents) != 2 || first.Topology != second.Topology {
			t.Errorf("got topologies %+v and %+v", first.Topology, second.Topology)
		}
	}
}

func TestRocpdSchema4(t *testing.T) {
	_, content := buildRocpd(t, `DROP VIEW kernels; CREATE VIEW kernels AS
		SELECT *, 'k' AS name, agent_id AS agent_absolute_index, 8 AS grid_x, 1 AS grid_y, 1 AS grid_z, 4 AS workgroup_x, 1 AS workgroup_y, 1 AS workgroup_z
		FROM rocpd_kernel_dispatch`)
	if got := described(t, mustParse(t, content)); got[1] != "k 2 2000+500 [8 1 1]/[4 1 1]" {
		t.Errorf("got %q", got)
	}
}

func TestDamagedRocpd(t *testing.T) {
	_, whole := buildRocpd(t, "")
	wantError(t, whole[:len(whole)/2], "cut short")
	for change, want := range map[string]string{
		"DELETE FROM rocpd_info_kernel_symbol_run WHERE guid = 'b'":      "1 of the 2 dispatches",
		`UPDATE rocpd_kernel_dispatch_run SET start = NULL`:              "of 2, none has a start",
		`UPDATE rocpd_info_process_run SET environment = '{"A": hunter'`: "environment of process 40 is not",
	} {
		_, content := buildRocpd(t, change)
		wantError(t, content, want)
	}
}

func FuzzRocpd(f *testing.F) {
	_, content := buildRocpd(f, "")
	f.Add(uint(len(content)-40), []byte{0xff})
	f.Fuzz(func(t *testing.T, at uint, patch []byte) {
		damaged := []byte(content)
		copy(damaged[at%uint(len(damaged)):], patch)
		if file, err := parse(t, string(damaged)); err == nil && int64(len(described(t, file))) != file.Launches {
			t.Fatal("launches were lost")
		}
	})
}

func TestAViewThatNeverEndsIsInterrupted(t *testing.T) {
	// It gives its first rows at once, and the driver watches a query only until then.
	path, _ := buildRocpd(t, `; CREATE TABLE real_kernels AS SELECT * FROM kernels; DROP VIEW kernels;
		CREATE VIEW kernels AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r)
		SELECT k.* FROM r CROSS JOIN real_kernels k WHERE n = 1`)
	opened, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	_, err = Read(t.Context(), Source{Reader: opened, Path: path})
	if err == nil || !strings.Contains(err.Error(), "have not finished within 4s") {
		t.Errorf("got %v", err)
	}
}
