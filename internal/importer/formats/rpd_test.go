package formats

import (
	"reflect"
	"testing"
)

func rpd(t *testing.T, change string) string {
	_, content := buildDatabase(t, "testdata/rpd.sql", change)
	return content
}

func TestRpd(t *testing.T) {
	f := mustParse(t, rpd(t, ""))
	want := []string{
		"scale ? 1000+7 [256 2 1]/[64 1 1]", "gemm ? 3000+5 [512 1 1]/[256 1 1]", "replayed ? 4000+2 [0 0 0]/[0 0 0]",
	}
	if got := described(t, f); !reflect.DeepEqual(got, want) || len(f.Processes) != 2 || f.Processes[1].PID != 71 {
		t.Errorf("got %q of %d processes", got, len(f.Processes))
	}
}

func TestRpdFromRocprofilerSDKCountsItems(t *testing.T) {
	f := mustParse(t, rpd(t, "INSERT INTO rocpd_string VALUES (11, 'RocprofDataSource::buffer_callback')"))
	if got := launches(t, f)[0].Grid; got != (Dim{4, 2, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestRpdKeepsAKernelWhoseCallIsLost(t *testing.T) {
	f := mustParse(t, rpd(t, "DELETE FROM rocpd_api WHERE pid = 71"))
	if f.Launches != 3 || len(f.Processes) != 1 || f.Processes[0].PID != 70 {
		t.Errorf("got %d launches of %d processes", f.Launches, len(f.Processes))
	}
	wantError(t, rpd(t, "DELETE FROM rocpd_string WHERE id = 3"), "row 4", "killed")
}
