package queries_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
	"github.com/gpuledger/gpuledger/schema"
)

// A maskCase is what the real HIP runtime answered over a captured topology. Devices is nil if it crashed.
type maskCase struct {
	Tree    string
	Env     simulate.Env
	Request maskWords `json:"stream_request"`
	Devices []struct {
		Node            int32
		Multiprocessors int
		NullStream      maskWords `json:"null_stream"`
		Stream, Kernel  maskWords
		CreateStatus    int `json:"create_status"`
	} `json:"hip_cu_mask"`
}

// maskWords are hex, lowest first.
type maskWords []string

// within writes the mask's first bits as the views do.
func (w maskWords) within(bits uint) string {
	if len(w) == 0 {
		return "NULL"
	}
	high := slices.Clone(w)
	slices.Reverse(high)
	mask, _ := new(big.Int).SetString(strings.Join(high, ""), 16)
	return fmt.Sprintf("%#x", mask.Mod(mask, new(big.Int).Lsh(big.NewInt(1), bits)))
}

func readMaskCases(s *stacktest.Stack, file string) (cases []maskCase) {
	text, err := os.ReadFile(file)
	s.Must(err)
	for line := range strings.Lines(string(text)) {
		if strings.Contains(line, `"stream_request"`) {
			var c maskCase
			s.Must(json.Unmarshal([]byte(line), &c))
			cases = append(cases, c)
		}
	}
	return cases
}

func askForStream(h *simulate.Host, id schema.ProcessID, node int32, words ...uint32) {
	simulate.Report(h, schema.Facts, h.Epoch,
		schema.StreamMask{ProcessID: id, Number: node, Stream: new(uint64(1)), NodeID: &node, Words: words})
}

// The second file holds random masks, many malformed, and what the same runtime made of them.
func TestCUMasksAgreeWithTheRealRuntime(t *testing.T) {
	t.Parallel()
	answers := testenv.Shared(t, "oracle/answers/cases.jsonl")
	s := stacktest.New(t)
	cases := append(readMaskCases(s, answers), readMaskCases(s, "testdata/hip_6.3.3_cu_masks.jsonl")...)
	cus := map[string]uint{"mi210": 104, "mi300x-cpx": 38, "mi308x": 20}
	hosts := map[string]*simulate.Host{}
	for tree := range cus {
		hosts[tree] = s.Capture(tree)
	}
	for job, c := range cases {
		h := hosts[c.Tree]
		id := h.Start(simulate.Process{Job: fmt.Sprint(job + 1), Env: c.Env, Accessible: simulate.Span(0, 7)})
		var words []uint32
		for _, hex := range c.Request {
			word, _ := strconv.ParseUint(hex, 16, 32)
			words = append(words, uint32(word))
		}
		for _, device := range c.Devices {
			if words != nil {
				askForStream(h, id, device.Node, words...)
			}
		}
	}
	s.Collect(hosts["mi210"], hosts["mi300x-cpx"], hosts["mi308x"])

	got := map[string][]string{}
	for _, row := range s.Rows(`
		SELECT p.job_id, p.node_id, hip_multiprocessors, p.hip_reported_mask,
			CASE WHEN created THEN s.mask ELSE p.mask END, s.hip_reported_mask
		FROM process_cu_masks p LEFT JOIN stream_cu_masks s USING (process_key, node_id) ORDER BY hip_index`) {
		job, rest, _ := strings.Cut(row, "|")
		got[job] = append(got[job], rest)
	}
	for job, c := range cases {
		rows := got[fmt.Sprint(job+1)]
		var want []string
		for _, d := range c.Devices {
			inForce, reported := d.Kernel, "NULL"
			if inForce == nil && d.CreateStatus == 0 {
				inForce = slices.Repeat(maskWords{"ffffffff"}, 4)
			}
			if c.Request != nil {
				reported = d.Stream.within(1024)
			}
			want = append(want, fmt.Sprintf("%d|%d|%s|%s|%s", d.Node, d.Multiprocessors, d.NullStream.within(1024),
				inForce.within(cus[c.Tree]), reported))
		}
		for _, row := range rows {
			if node, _, _ := strings.Cut(row, "|"); c.Devices == nil {
				want = append(want, node+"|NULL|NULL|NULL|NULL")
			}
		}
		if len(rows) == 0 || !slices.Equal(rows, want) {
			t.Errorf("%s %v stream %v\n got %v\nwant %v", c.Tree, c.Env, c.Request, rows, want)
		}
	}
}

// The cases of HIP's own test of hipExtStreamGetCUMask, and what no runtime can be asked.
func TestDefaultGlobalAndCustomCUMasks(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := s.Host("a", simulate.MI210)
	start := func(job string, env simulate.Env) schema.ProcessID {
		return h.Start(simulate.Process{Job: job, Env: env, Accessible: []int{0}})
	}
	const all = 1<<32 - 1
	askForStream(h, start("1", nil), 2, 0xe, all, all, 0xff)
	askForStream(h, start("2", simulate.Env{"ROC_GLOBAL_CU_MASK": "0XFF"}), 2, 0xe, all, all, 0xff)
	start("3", simulate.Env{"HSA_CU_MASK": "0:0-3" + strings.Repeat(" ", 5000) + "0"})
	start("4", simulate.Env{"HSA_COOP_CU_COUNT": "1"})
	simulate.Report(h, schema.Facts, h.Epoch, schema.Runtime{
		ProcessID: start("5", nil), API: "hip", NodeIDs: []int32{2}, Env: simulate.Env{"HSA_CU_MASK": "0:0-7"},
	})
	s.Collect(h)
	s.Expect(`SELECT job_id, hip_multiprocessors, enabled_cus, hip_reported_mask, masked_by,
		problem IS NOT NULL, basis FROM process_cu_masks ORDER BY 1`,
		"1|104|104|0xffffffffffffffffffffffffff|NULL|f|inferred",
		"2|8|8|0xff|ROC_GLOBAL_CU_MASK|f|inferred",
		"3|NULL|NULL|NULL|NULL|t|inferred",
		"4|NULL|NULL|NULL|NULL|t|inferred",
		"5|104|8|0xffffffffffffffffffffffffff|HSA_CU_MASK|f|observed")
	s.Expect(`SELECT job_id, enabled_cus, hip_reported_mask = requested_mask, masked_by
		FROM stream_cu_masks ORDER BY 1`,
		"1|75|t|stream", "2|3|NULL|ROC_GLOBAL_CU_MASK, stream")
}

func TestCUMaskedFinding(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := s.Host("a", simulate.MI210)
	start := func(job, variable, mask string) schema.ProcessID {
		return h.Start(simulate.Process{
			Job: job, Env: simulate.Env{variable: mask}, Accessible: []int{2, 3}, Uses: []int{2},
		})
	}
	start("1", "HSA_CU_MASK", "0:0-15")
	start("2", "ROC_GLOBAL_CU_MASK", "0xf")
	start("3", "HSA_CU_MASK", "0:0-103") // all of them
	start("4", "HSA_CU_MASK", "1:0-15")  // a GPU that it leaves alone
	start("5", "HSA_CU_MASK", "0xff")    // ignored by the runtime
	askForStream(h, start("6", "HSA_XNACK", "0"), 4, 0xf)
	s.Collect(h)
	s.Expect("SELECT job_id, severity, evidence, fix FROM job_findings WHERE code = 'CU_MASKED' ORDER BY 1",
		`1|warning|Rank 0 had CUs disabled: HSA_CU_MASK="0:0-15" leaves 16 of 104 on GPU node 4 of a.|`+
			`unset HSA_CU_MASK`,
		`2|warning|Rank 0 had CUs disabled: ROC_GLOBAL_CU_MASK="0xf" leaves 4 of 104 on GPU node 4 of a.|`+
			`unset ROC_GLOBAL_CU_MASK`)
}

// Settings are users' text, and an error in a rule would stop the refresh for everyone.
func TestNoSettingMakesTheseRulesFail(t *testing.T) {
	t.Parallel()
	s := stacktest.Idle(t)
	s.Exec("SELECT setseed(0.5)")
	s.Exec(`CREATE TABLE public.noise AS
		SELECT string_agg((ARRAY['0', '0:', '1', '7', 'f', '0x', '-', ',', ':', ';', '+', ' ', '"', '\', 'é', 'gfx942',
			'99999999999', '8000000000000000', '4294967295'])[1 + floor(random() * 19)], '') AS text
		FROM generate_series(1, 1500) n, generate_series(1, n % 12 + 1) GROUP BY n
		UNION ALL SELECT prefix || repeat(piece, 4000 / length(piece))
		FROM unnest('{"",0:,0x}'::text[]) prefix, unnest('{9,f,"999,",:a,-}'::text[]) piece`)
	s.Exec("GRANT SELECT ON noise TO PUBLIC")
	s.Expect(`SELECT bool_and(coalesce(enabled_cus BETWEEN 0 AND cus, problem IS NOT NULL))
		FROM noise, unnest('{HSA_CU_MASK,ROC_GLOBAL_CU_MASK}'::text[]) name, unnest('{38,304}'::int[]) cus,
			rules.cu_mask(jsonb_build_object(name, text),
				CASE cus WHEN 38 THEN 'gfx1100' ELSE 'gfx942' END, cus, 0, cus,
				rules.hsa_cu_masks(text, 8, cus), NULL)`, "t")
	s.Expect(`SELECT count(*) = (SELECT count(*) FROM noise),
			count(compatible_targets(text)) > 0, bool_and(match IS NOT NULL)
		FROM noise, rules.code_target(text, ARRAY[text], length(text) % 2 = 0, text, false),
		rules.engine_order(jsonb_build_object(
			'HIPDNN_HEUR_FALLBACK_ENGINE_ORDER', text, 'HIPDNN_DEFAULT_ENGINE', text,
			'HIPDNN_HEUR_POLICY_ORDER', text), '{1}')`, "t|t|t")
}
