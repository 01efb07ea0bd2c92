package queries_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestEngineRules(t *testing.T) {
	t.Parallel()
	s := stacktest.Idle(t)
	s.Expect(`SELECT engine_id('MIOPEN_ENGINE'), engine_id('MIOPEN_ENGINE_DETERMINISTIC'),
		engine_id('hipkernel:Gfx950ConvFwd'), engine_id('')`,
		"1563989756945604898|-6748551569128940061|-5978710617711848093|0")

	// The cases of hipDNN's TestEngineOrdering.cpp. Sorting twice changes nothing.
	ids := strings.NewReplacer("M", "1563989756945604898", "D", "-6748551569128940061",
		"A", "4714091817493728420", "R", "-5926441839403553378", "B", "8768140637164053035")
	for name, c := range map[string]struct{ given, want string }{
		"EmptyVector":                   {"", ""},
		"SingleElement":                 {"M", "M"},
		"OnlyMiopenEngineDeterministic": {"D", "D"},
		"BothMiopenEngines":             {"D,M", "M,D"},
		"MiopenEnginesWithOthers":       {"B,D,M,999999", "M,B,999999,D"},
		"OnlyOtherEngines":              {"B,888888,777777", "B,888888,777777"},
		"ComplexScenario":               {"111111,D,222222,M,333333", "M,111111,222222,333333,D"},
		"StableOrderPreservedForOthers": {"100,200,D,300,M,400", "M,100,200,300,400,D"},
		"IsIdempotent":                  {"D,B,M", "M,B,D"},
		"UnknownEngineIdsTreatedAsMiddlePriority": {
			"1311768467294899695,M,-81986143110479071", "M,1311768467294899695,-81986143110479071",
		},
		"AsmRankedAboveRocke":        {"R,A", "A,R"},
		"RockeSelectedWhenAsmAbsent": {"D,B,R", "R,B,D"},
		"FullPriorityOrdering":       {"D,R,B,A,M", "M,A,R,B,D"},
	} {
		s.Expect(fmt.Sprintf("SELECT once, sort_engines(once) = once FROM sort_engines('{%s}') once -- %s",
			ids.Replace(c.given), name), "{"+ids.Replace(c.want)+"}|t")
	}

	const unknown = "NULL NULL NULL"
	for settings, places := range map[string]string{
		``: "1 2 3",
		`"HIPDNN_HEUR_FALLBACK_ENGINE_ORDER": " , "`:                                                   "1 2 3",
		`"HIPDNN_HEUR_FALLBACK_ENGINE_ORDER": "typo, 0xa258541A6DAA1DE3,MIOPEN_ENGINE"`:                "2 NULL 1",
		`"HIPDNN_HEUR_FALLBACK_ENGINE_ORDER": "-3", "HIPDNN_DEFAULT_ENGINE": "MIOPEN_ENGINE"`:          "NULL 1 NULL",
		`"HIPDNN_DEFAULT_ENGINE": " MIOPEN_ENGINE_DETERMINISTIC "`:                                     "2 3 1",
		`"HIPDNN_HEUR_CONFIG_PATH": "/rules.json"`:                                                     unknown,
		`"HIPDNN_ENGINE_OVERRIDE_FILE": "/rules.json"`:                                                 unknown,
		`"HIPDNN_HEUR_POLICY_ORDER": "SelectionHeuristic::ModeA,SelectionHeuristic::StaticOrdering"`:   unknown,
		`"HIPDNN_HEUR_POLICY_ORDER": "SelectionHeuristic::Config"`:                                     unknown,
		`"HIPDNN_HEUR_POLICY_ORDER": "-5112828146460458467", "HIPDNN_HEUR_CONFIG_PATH": "/rules.json"`: "1 2 3",
	} {
		s.Expect(fmt.Sprintf(`
			SELECT string_agg(coalesce(place::text, 'NULL'), ' ' ORDER BY array_position(ids, engine_id))
			FROM CAST('{%s}' AS bigint[]) ids, rules.engine_order('{%s}', ids)`,
			ids.Replace("M,-3,D"), settings), places)
	}
}

func ran(engine int64) simulate.EngineRun {
	return simulate.EngineRun{Engine: engine, Kernel: "k", Executions: 10, Each: time.Microsecond}
}

func TestJobEngines(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	s.Exec(`INSERT INTO site_engines (engine, plugin, operations) VALUES ('LAB_ENGINE', 'liblab.so', '{matmul}')`)
	h := s.Host("a", simulate.MI210)
	plugins := simulate.HipDNN("libmiopen_plugin.so", "libhip_kernel_provider.so", "liblab.so")
	for rank := range 2 {
		h.Execute(h.Start(simulate.Process{Job: "1", Rank: rank, Accessible: []int{0}, Maps: plugins}), 0,
			ran(simulate.MIOpen), ran(-3))
	}
	h.Start(simulate.Process{
		Job: "2", Accessible: []int{1}, Maps: plugins, Env: simulate.Env{"HIPDNN_HEUR_CONFIG_PATH": "/rules.json"},
	})
	h.Start(simulate.Process{Job: "3", Env: simulate.Env{"HIPDNN_DEFAULT_ENGINE": "MIOPEN_ENGINE"}})
	h.Execute(h.Start(simulate.Process{Job: "4"}), 3, ran(simulate.HipBLASLt))
	h.Start(simulate.Process{Job: "5", Accessible: []int{1},
		Maps: simulate.HipDNN("libhipblaslt_plugin.so", "libnew.so"),
		Env:  simulate.Env{"HIPDNN_HEUR_FALLBACK_ENGINE_ORDER": "0x2a,HIPBLASLT_ENGINE,42"}})
	s.Collect(h)

	s.Expect(`SELECT node_id, engine, predicted_place, left(reason, 21), first_for, executions, gpu_ns, ranks
		FROM job_engines WHERE job_id = '1' ORDER BY predicted_place, engine`,
		"2|MIOPEN_ENGINE|1|static order|{convolution,batchnorm}|20|20000|0-1",
		"2|HIP_MLOPS_ENGINE|2|static order; hipDNN |{layernorm,rmsnorm,resample}|NULL|NULL|NULL",
		"2|LAB_ENGINE|2|static order; hipDNN |{matmul}|NULL|NULL|NULL",
		"2|MIOPEN_ENGINE_DETERMINISTIC|4|static order|{}|NULL|NULL|NULL",
		"2|0xFFFFFFFFFFFFFFFD|NULL|not predicted: no plu|NULL|20|20000|0-1",
		"2|ASM_SDPA_ENGINE|NULL|does not serve gfx90a|{}|NULL|NULL|NULL")
	s.Expect(`SELECT predicted_place, first_for, reason
		FROM job_engines WHERE job_id = '2' AND engine = 'MIOPEN_ENGINE'`,
		"NULL|NULL|unknown: HIPDNN_HEUR_CONFIG_PATH picks engines by tensor shape")
	s.Expect("SELECT job_id, node_id, engine, executions FROM job_engines WHERE job_id IN ('3', '4')",
		"4|5|HIPBLASLT_ENGINE|10")
	s.Expect("SELECT engine, predicted_place, left(reason, 67) FROM job_engines WHERE job_id = '5' ORDER BY engine",
		`0x000000000000002A|NULL|not predicted: HIPDNN_HEUR_FALLBACK_ENGINE_ORDER names it as "0x2a"`,
		"HIPBLASLT_ENGINE|1|listed in HIPDNN_HEUR_FALLBACK_ENGINE_ORDER",
		"NULL|NULL|unknown: the catalogue lists no engine of libnew.so")
	s.Expect(`SELECT job_id, string_agg(DISTINCT reason_code, ' ' ORDER BY reason_code) FROM job_engines
		GROUP BY job_id ORDER BY job_id`,
		"1|not_offered other_processor static static_tie",
		"2|order_unknown other_processor",
		"4|not_offered",
		"5|listed not_offered plugin_unknown")
}

func TestEngineUnexpectedFinding(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := s.Host("a", simulate.MI300X)
	miopen := simulate.HipDNN("libmiopen_plugin.so")
	ranks := func(job string, runs ...[]simulate.EngineRun) {
		for rank, run := range runs {
			h.Execute(h.Start(simulate.Process{Job: job, Rank: rank, Maps: miopen}), rank, run...)
		}
	}
	fast, slow, matmul := ran(simulate.MIOpen), ran(simulate.MIOpenDeterministic), ran(simulate.HipBLASLt)
	type runs = []simulate.EngineRun
	ranks("1", runs{fast, matmul}, runs{fast, matmul}, runs{slow, matmul})
	ranks("11", runs{fast, slow}, runs{fast, slow})
	ranks("12", runs{fast, slow}, runs{fast}) // one rank tuned
	ranks("13", runs{fast}, runs{matmul})     // stages of a pipeline

	override := func(job, order string, mapped []string) {
		h.Start(simulate.Process{Job: job, Maps: mapped, Env: simulate.Env{"HIPDNN_HEUR_FALLBACK_ENGINE_ORDER": order}})
	}
	override("2", "MIOPEN,HIPBLASLT_ENGINE", miopen)
	override("21", "HIPBLASLT_ENGINE,MIOPEN_ENGINE", miopen)
	override("22", "LAB_ENGINE", simulate.HipDNN("libmiopen_plugin.so", "liblab.so"))
	override("23", "MIOPEN", nil)
	override("24", "", miopen)
	s.Collect(h)

	s.Expect("SELECT job_id, basis, evidence FROM job_findings WHERE code = 'ENGINE_UNEXPECTED' ORDER BY 1",
		"1|observed|2 ranks (0-1) ran MIOPEN_ENGINE, where rank 2 ran MIOPEN_ENGINE_DETERMINISTIC.",
		`2|inferred|Rank 0 had HIPDNN_HEUR_FALLBACK_ENGINE_ORDER="MIOPEN,HIPBLASLT_ENGINE", `+
			`which names no engine of libmiopen_plugin.so.`)
}
