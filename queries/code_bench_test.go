package queries_test

import (
	"fmt"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// A simulated job of 512 ranks that each see eight GPUs, among 100,000 small ones.
func BenchmarkEngineTargetAndMaskViews(b *testing.B) {
	nodes, jobs := 64, 100_000
	if testing.Short() {
		nodes, jobs = 8, 10_000
	}
	s := stacktest.New(b)
	var binaries []schema.Binary
	for i := range 30 {
		binaries = append(binaries,
			simulate.Built(fmt.Sprintf("/opt/rocm/lib/lib%d.so", i), "bundle", "gfx908", "gfx90a", "gfx942", "gfx1100"))
	}
	var hosts []*simulate.Host
	for n := range nodes {
		h := s.Host(fmt.Sprint("node", n), simulate.MI300X)
		for gpu := range 8 {
			id := h.Start(simulate.Process{
				Job: "1", Rank: 8*n + gpu, Uses: []int{gpu}, Env: simulate.Env{"HSA_CU_MASK": "0-7:0-255"},
			})
			simulate.Report(h, schema.Facts, h.Epoch, schema.Binaries{
				ProcessID: id, Binaries: binaries,
				Plugins: []string{"libhip_kernel_provider.so", "libhipblaslt_plugin.so", "libmiopen_plugin.so"},
			})
			h.Execute(id, gpu, ran(simulate.MIOpen), ran(simulate.HipBLASLt))
			askForStream(h, id, h.GPUs[gpu], 0xffff)
		}
		hosts = append(hosts, h)
	}
	s.Collect(hosts...)
	key := s.Rows("SELECT job_key FROM jobs")[0]
	for _, table := range []string{
		"ledger.process", "ledger.mapped", "ledger.engine_use", "ledger.kernel_totals", "ledger.stream_mask",
		"cache.process", "cache.job", "cache.job_host",
	} {
		s.Exec(fmt.Sprintf(`INSERT INTO %s SELECT copy.*
			FROM (SELECT model FROM %[1]s model LIMIT 1) one, generate_series(2, %d) n,
			jsonb_populate_record(model, jsonb_build_object(
				'process_key', md5(n::text), 'job_key', md5(n::text), 'job_id', n)) copy`, table, jobs))
	}
	s.Exec("VACUUM ANALYZE")

	for view, perGPU := range map[string]int{
		"job_engines": 5, "job_code_targets": 30, "process_cu_masks": 8, "stream_cu_masks": 1,
	} {
		b.Run(view, func(b *testing.B) {
			for b.Loop() {
				rows := fmt.Sprintf("SELECT * FROM %s WHERE job_key = '%s'", view, key)
				s.Expect("WITH whole AS MATERIALIZED ("+rows+") SELECT count(*) FROM whole",
					fmt.Sprint(8*nodes*perGPU))
			}
		})
	}
}
