package upgradetest

import (
	"io/fs"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/migrations"
)

// A job can be judged again before all its processes have been derived again, so stored words need their codes.
func TestReasonsThatRelease01StoredGetTheirCodes(t *testing.T) {
	codes := map[string]string{
		`the device cgroup does not let the process open it`:                             "cgroup",
		`HSA_OVERRIDE_GFX_VERSION="9" is not MAJOR.MINOR.STEP, so the runtime fails`:     "gfx_override",
		`ROCm 5.7.1 does not know gfx950`:                                                "rocm_too_old",
		`ROCR_VISIBLE_DEVICES="1" does not select it`:                                    "rocr_list",
		`HIP_VISIBLE_DEVICES is set but empty, which hides every GPU`:                    "hip_list",
		`HIP_VISIBLE_DEVICES="0, 1" ends at " 1", which is not a GPU number`:             "hip_spaces",
		`CUDA_VISIBLE_DEVICES="0, 1" ends at " 1", which is not a GPU number`:            "cuda_spaces",
		`CUDA_VISIBLE_DEVICES="9, 1" ends at "9", which is out of range: no GPU is left`: "hip_list",
	}

	f := fixture{stacktest.Idle(t), "testdata/0.1"}
	dump, err := fs.ReadFile(f.open("database.zip"), "database.sql")
	f.Must(err)
	f.Unmigrate()
	f.Exec(string(dump))
	for words := range codes {
		f.Exec(`INSERT INTO cache.visibility (derivation_key, node_id, hidden_by, cut_short)
			VALUES (md5($1)::uuid, 0, $1, $1)`, words)
	}
	f.Must(migrations.Apply(t.Context(), f.URL(local.Owner)))

	for words, want := range codes {
		const query = "SELECT hidden_code, cut_code FROM cache.visibility WHERE derivation_key = md5($1)::uuid"
		var hidden, cut string
		f.Must(f.Admin.QueryRow(t.Context(), query, words).Scan(&hidden, &cut))
		if hidden != want || cut != want {
			t.Errorf("%s has the codes %s and %s, not %s", words, hidden, cut, want)
		}
	}
}
