package queries_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
	"github.com/gpuledger/gpuledger/schema"
)

func TestTargetRules(t *testing.T) {
	t.Parallel()
	s := stacktest.Idle(t)

	// The cases of kpack's test_isa_target_match.cpp. Each holds with and without the triple.
	for isa, want := range map[string]string{
		"gfx1201": "gfx1201", "gfx1100": "gfx1100", "gfx942": "gfx942", "gfx9-4-generic": "gfx9-4-generic",
		"gfx942:xnack+":          "gfx942:xnack+,gfx942",
		"gfx942:sramecc+":        "gfx942:sramecc+,gfx942",
		"gfx942:sramecc+:xnack-": "gfx942:sramecc+:xnack-,gfx942:sramecc+,gfx942:xnack-,gfx942",
		"gfx942:sramecc+:xnack+": "gfx942:sramecc+:xnack+,gfx942:sramecc+,gfx942:xnack+,gfx942",
		"gfx942:sramecc-:xnack+": "gfx942:sramecc-:xnack+,gfx942:sramecc-,gfx942:xnack+,gfx942",
		"gfx950:sramecc+:xnack-": "gfx950:sramecc+:xnack-,gfx950:sramecc+,gfx950:xnack-,gfx950",
		"g:a::b:c":               "g:a:b:c,g:a:b,g:a:c,g:a,g:b:c,g:b,g:c,g",
		":xnack+":                "",
	} {
		s.Expect(fmt.Sprintf("SELECT compatible_targets('%s'), compatible_targets('amdgcn-amd-amdhsa--%[1]s')", isa),
			"{"+want+"}|{"+want+"}")
	}
	s.Expect("SELECT compatible_targets(''), compatible_targets(NULL), compatible_targets('g' || repeat(':f', 11))",
		"{}|{}|NULL")

	const mi300, kpack, embedded = "gfx942:sramecc+:xnack-", "true, NULL, false", "false, NULL, false"
	for _, c := range []struct{ isa, targets, loader, want string }{
		// kpack's search ends at its first match: the first candidate, the third, none, and the only one.
		{mi300, "gfx942," + mi300, kpack, mi300 + "|exact"},
		{mi300, "gfx942,gfx942:xnack-", kpack, "gfx942:xnack-|fewer features"},
		{mi300, "gfx942:xnack+,gfx90a,amdgcnspirv", kpack, "NULL|none"},
		{"gfx1201", "gfx1201", kpack, "gfx1201|exact"},
		{"", "gfx1201", kpack, "NULL|none"},
		{mi300, "gfx942:xnack-:sramecc+", kpack, "NULL|none"},
		{mi300, "gfx9-4-generic,gfx9-4-generic:sramecc+", kpack, "gfx9-4-generic:sramecc+|generic"},

		{mi300, "gfx942," + mi300, embedded, "gfx942|fewer features"},
		{mi300, "gfx942:xnack-:sramecc+", embedded, "gfx942:xnack-:sramecc+|exact"},
		{mi300, "amdgcnspirv,gfx9-4-generic,gfx942", embedded, "gfx942|fewer features"},
		{mi300, "amdgcnspirv,gfx9-4-generic", embedded, "gfx9-4-generic|generic"},
		{mi300, "amdgcnspirv,gfx9-generic", embedded, "amdgcnspirv|SPIR-V"},
		{"gfx90a:sramecc+:xnack-", "gfx9-generic,gfx9-4-generic,gfx90a:xnack+", embedded, "NULL|none"},
		{mi300, "amdgcnspirv,gfx942", "false, '7.0', true", "amdgcnspirv|SPIR-V"},
		{"gfx1030", "amdgcnspirv,gfx10-3-generic", "false, '6.3.3', false", "NULL|none"},
	} {
		s.Expect(fmt.Sprintf("SELECT * FROM rules.code_target('%s', '{%s}', %s)", c.isa, c.targets, c.loader), c.want)
	}
}

func TestCollectorReadsLibrariesAndModulesThroughTheProcessRoot(t *testing.T) {
	t.Parallel()
	found, _ := filepath.Glob("/usr/lib/*/librocrand.so.1")
	if len(found) == 0 {
		testenv.Missing(t, "librocrand1 is not installed")
	}
	s := stacktest.New(t)
	h := s.Host("a", simulate.MI210)
	// The ELF header of a code object for gfx90a:xnack+, which HIP maps shared and not executable.
	module, header := filepath.Join(t.TempDir(), "kernels.hsaco"), make([]byte, 64)
	copy(header, "\x7fELF\x02\x01\x01\x40\x03")
	header[18], header[48], header[49] = 224, 0x3f, 0x07
	s.Must(os.WriteFile(module, header, 0o644))
	for job, env := range []simulate.Env{nil, {"HSA_XNACK": "1"}, {"HSA_OVERRIDE_GFX_VERSION": "9.4.2"}} {
		dir := fmt.Sprint("proc/",
			h.Start(simulate.Process{Job: fmt.Sprint(job + 1), Env: env, Accessible: []int{0}}).PID)
		h.Write(dir+"/maps", "1000-2000 r-xp 0 08:01 1 %s\n2000-3000 r--s 0 08:01 2 %s\n", found[0], module)
		h.Write(dir+"/status", "Uid:%s\nGid:%s\n", strings.Repeat(fmt.Sprint("\t", os.Getuid()), 4),
			strings.Repeat(fmt.Sprint("\t", os.Getgid()), 4))
		s.Must(os.Symlink("/", filepath.Join(h.Root, dir, "root")))
	}
	s.Collect(h)
	s.Expect("SELECT job_id, node_id, format, target, match FROM job_code_targets ORDER BY 1, format",
		"1|2|bundle|gfx90a:xnack-|fewer features", "1|2|code object|NULL|none",
		"2|2|bundle|gfx90a:xnack+|fewer features", "2|2|code object|gfx90a:xnack+|fewer features",
		"3|2|bundle|NULL|none", "3|2|code object|NULL|none")
	s.Expect("SELECT FROM job_findings WHERE code = 'ISA_MISMATCH'")
}

func TestISAMismatchFinding(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := s.Host("a", simulate.MI300X)
	start := func(job string, env simulate.Env, binaries ...schema.Binary) {
		for rank := range 2 {
			h.Load(h.Start(simulate.Process{
				Job: job, Rank: rank, Env: env, Accessible: []int{0, 1}, Uses: []int{rank},
			}), binaries...)
		}
	}
	start("1", nil, simulate.Program("/app", "gfx90a", "gfx942:xnack+"))
	start("2", nil, simulate.Built("/py/libtorch_hip.so", "kpack"))
	start("3", simulate.Env{"ROCM_KPACK_DISABLE": "1"}, simulate.Built("/py/libtorch_hip.so", "kpack", "gfx942"))

	start("4", simulate.Env{"HSA_XNACK": "1"}, simulate.Program("/app", "gfx90a", "gfx942:xnack+"))
	start("5", nil, simulate.Program("/app", "gfx942"), simulate.Built("/lib/unused.so", "bundle", "gfx90a"))
	start("6", nil, simulate.Program("/app", "gfx942"), simulate.Program("/app", "gfx90a"),
		simulate.Program("/app", "gfx942", "gfx950"))
	start("7", nil, schema.Binary{Path: "/app", IsProgram: true, Problem: new("permission denied")})
	start("8", simulate.Env{"ROCM_KPACK_DISABLE": "0"}, simulate.Built("/py/libtorch_hip.so", "kpack", "gfx942"))
	s.Collect(h)

	const loadsNone = ", and GPU nodes 2-3 of a can load none of it as gfx942:sramecc+:xnack-.|"
	s.Expect(`SELECT job_id, severity, evidence, left(fix, 40)
		FROM job_findings WHERE code = 'ISA_MISMATCH' ORDER BY 1`,
		`1|error|"/app" has GPU code for gfx90a, gfx942:xnack+`+loadsNone+`Rebuild it with --offload-arch=gfx942`,
		`2|error|"/py/libtorch_hip.so" has no kpack archive within reach`+loadsNone+
			`Install its kpack package for gfx942, an`,
		`3|error|"/py/libtorch_hip.so" has GPU code for gfx942`+loadsNone+
			`Install its kpack package for gfx942, an`)
	s.Expect(`SELECT job_id, match, units, targets, problem
		FROM job_code_targets WHERE job_id IN ('6', '7') AND node_id = 2 ORDER BY 1, 2`,
		"6|fewer features|2|{gfx942,gfx950}|NULL", "6|none|1|{gfx90a}|NULL", "7|NULL|NULL|{}|permission denied")
}
