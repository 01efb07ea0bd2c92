package queries_test

import (
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// hostileValues are as long as a variable may be, or hold what no type does.
func hostileValues() (values []string) {
	for _, piece := range []string{"9", "0,", "0-1,", "1:0;", " ", "GPU-", ",", `\`, "'%s\u202e", "0x"} {
		long := strings.Repeat(piece, 4000/len(piece))
		values = append(values, long, "0:"+long+"2")
	}
	return append(values, "", "-1", "2147483647", "2147483648", "9223372036854775807", "1e999", "NaN")
}

// The variables that rules read. Each group is set alone, since one that hides all GPUs would spare the others.
var variableGroups = []string{
	"ROCR_VISIBLE_DEVICES",
	"HIP_VISIBLE_DEVICES",
	"CUDA_VISIBLE_DEVICES GPU_DEVICE_ORDINAL",
	"HSA_CU_MASK",
	"ROC_GLOBAL_CU_MASK GPU_ENABLE_WGP_MODE HSA_OVERRIDE_GFX_VERSION HSA_XNACK",
	"HIPDNN_HEUR_POLICY_ORDER HIPDNN_HEUR_FALLBACK_ENGINE_ORDER HIPDNN_DEFAULT_ENGINE ROCM_KPACK_PATH",
	"RANK LOCAL_RANK WORLD_SIZE LOCAL_WORLD_SIZE SLURM_PROCID SLURM_LOCALID SLURM_NODEID SLURM_STEP_ID",
	"SLURM_JOB_GPUS SLURM_STEP_GPUS SLURM_GPUS_ON_NODE SLURM_SHARDS_ON_NODE",
	"SLURM_JOB_NAME SLURM_JOB_USER SLURM_JOB_ACCOUNT SLURM_JOB_PARTITION SLURM_RESTART_COUNT SLURM_ARRAY_JOB_ID",
	"SLURM_JOB_ID SLURM_ARRAY_TASK_ID",
}

func startHostile(h *simulate.Host, group int, values []string) {
	for rank, value := range values {
		env := simulate.Env{}
		for name := range strings.FieldsSeq(variableGroups[group]) {
			env[name] = value
		}
		h.Start(simulate.Process{Job: fmt.Sprint(100 + group), Rank: rank, Granted: []int{0}, Uses: []int{0}, Env: env})
	}
}

// reportAbsurdCounts is what a collector of release 0.1 passes on.
func reportAbsurdCounts(h *simulate.Host, id schema.ProcessID) {
	const most = math.MaxInt64
	kernel := schema.Kernel{Name: "gemm"}
	total := schema.KernelTotal{
		Kernel: kernel.Key(), NodeID: &h.GPUs[0], EngineID: new(int64(7)), Calls: 1 << 48, Timed: 1 << 48,
		TotalNS: new(int64(most)), Buckets: []int16{schema.Bucket(1 << 54)}, Weights: []float32{1 << 48},
	}
	simulate.Report(h, schema.Facts, time.Now(), kernel)
	for session := range int64(3) {
		simulate.Report(h, schema.Facts, time.Now(),
			schema.KernelTotals{ProcessID: id, Session: session, Totals: []schema.KernelTotal{total, total}})
		simulate.Report(h, schema.Facts, time.Now(),
			schema.EngineUse{ProcessID: id, Session: session, EngineID: 7, NodeID: h.GPUs[0], Executions: most})
		simulate.Report(h, schema.Facts, time.Now(), schema.ProbeSession{
			ProcessID: id, Session: session, LostTimings: most, DroppedLaunches: most, DroppedMasks: most,
		})
	}
}

func TestNoUsersTextOrNumberBreaksARuleOrAView(t *testing.T) {
	s := stacktest.New(t)
	var hosts []*simulate.Host
	for group := range variableGroups {
		hosts = append(hosts, s.Host(fmt.Sprint("gpu", group), simulate.MI210))
		startHostile(hosts[group], group, hostileValues())
	}
	reportAbsurdCounts(hosts[0], hosts[0].Start(simulate.Process{Job: "1", Granted: []int{0}, Uses: []int{0}}))
	// Outside Slurm's cgroups, the variable names the job.
	for _, value := range hostileValues() {
		hosts[1].Start(simulate.Process{Uses: []int{1}, Env: simulate.Env{"SLURM_JOB_ID": value}})
	}
	s.Collect(hosts...)

	s.Expect("SELECT error FROM refresh_failures UNION ALL SELECT reason FROM quarantine")
	s.Expect("SELECT calls, total_ns FROM job_kernels", fmt.Sprint(6<<48, "|NULL"))
	for _, view := range s.Rows("SELECT viewname FROM pg_views WHERE schemaname = 'public'") {
		s.Rows("SELECT count(v::text) FROM " + view + " v")
	}
	for _, name := range s.Rows("SELECT job_key FROM jobs") {
		job, err := report.Find(t.Context(), s.Reader, name, "")
		s.Must(err)
		document, err := report.Load(t.Context(), s.Reader, job)
		s.Must(err)
		s.Must(report.Write(io.Discard, document, "text", false))
	}
}

// BenchmarkHostileVariables gives the time that the worst value of each group costs the refresh, for one process
// on a host of 64 partitions.
func BenchmarkHostileVariables(b *testing.B) {
	const processes = 5
	s := stacktest.New(b)
	for group, names := range variableGroups {
		var worst time.Duration
		var worstValue string
		for i, value := range hostileValues()[:20] {
			h := s.Host(fmt.Sprint("gpu", group, "-", i), simulate.MI300XCPX)
			s.Collect(h)
			var values []string
			for n := range processes {
				values = append(values, fmt.Sprint(value, n)) // so that they share no derivation
			}
			startHostile(h, group, values)

			began := time.Now()
			s.Collect(h)
			if took := time.Since(began) / processes; took > worst {
				worst, worstValue = took, value
			}
		}
		b.ReportMetric(float64(worst.Milliseconds()), "ms/"+strings.Fields(names)[0])
		b.Logf("%s: %.12q takes %s", names, worstValue, worst)
	}
}
