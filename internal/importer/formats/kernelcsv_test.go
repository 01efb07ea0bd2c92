package formats

import (
	"encoding/csv"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	v3Header = `"Kind","Agent_Id","Queue_Id","Kernel_Name","Start_Timestamp","End_Timestamp",` +
		`"Workgroup_Size_X","Workgroup_Size_Y","Workgroup_Size_Z","Grid_Size_X","Grid_Size_Y","Grid_Size_Z"` + "\n"
	v3Row   = `"KERNEL_DISPATCH","Agent 1",3,"scale(float*, int) [clone .kd]",9007199254740993,9007199254741000,64,1,1,1024,2,1` + "\n"
	v3Trace = v3Header + v3Row + `"KERNEL_DISPATCH","Agent 2",3,"=sum",9007199254742000,9007199254742500,8,8,1,16,16,1` + "\n"

	agentInfo = "Node_Id,Logical_Node_Id,Agent_Type,Cu_Count,Hive_Id,Grid_Max_Dim_X,Grid_Max_Dim_Y,Grid_Max_Dim_Z,Name\n" +
		"0,0,CPU,16,0,0,0,0,EPYC\n2,1,GPU,110,17332996360099338395,9,8,7,gfx90a\n5,2,GPU,110,0,9,8,7,gfx90a\n"
)

func described(t *testing.T, f *File) (all []string) {
	for _, l := range launches(t, f) {
		all = append(all, describe(f, l))
	}
	return all
}

func TestSpreadsheetsChangeNothing(t *testing.T) {
	want := []string{
		"scale(float*, int) ? 9007199254740993+7 [1024 2 1]/[64 1 1]",
		"=sum ? 9007199254742000+500 [16 16 1]/[8 8 1]",
	}
	separated := func(by string) string {
		return strings.ReplaceAll(strings.ReplaceAll(v3Trace, ",", by), "*"+by, "*,")
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(separated("\t"))
	for name, content := range map[string]string{
		"original":         v3Trace,
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(v3Trace, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(v3Trace, "\n", "\r"),
		"whole exponents":  strings.Replace(v3Trace, "9007199254740993", "9.007199254740993E+15", 1),
		"semicolons":       separated(";"),
		"spaces":           separated(", "),
		"UTF-16 with tabs": utf16,
		"empty rows":       strings.ReplaceAll(v3Trace, "\n", "\n\n,,,,,,,,,,,\n"),
		"empty columns":    strings.ReplaceAll(v3Trace, "\n", ",,\n"),
		"title":            "sep=,\nRun of Tuesday,,\n\n" + v3Trace,
		"titles retyped": strings.ToLower(strings.NewReplacer(`"`, "", "_", " ").Replace(v3Header)) +
			v3Trace[len(v3Header):],
		"joined with cat": strings.Replace(v3Trace, v3Row, v3Row+v3Header, 1),
		"number formats": strings.NewReplacer("9007199254740993", `"9,007,199,254,740,993"`,
			"1024", "1024.0").Replace(v3Trace),
		"no last newline": strings.TrimSpace(v3Trace),
		"a copy":          v3Trace + strings.Replace(v3Row, "KERNEL_DISPATCH", "MEMORY_COPY", 1),
	} {
		f, err := parse(t, content)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := described(t, f); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestDamagedCSV(t *testing.T) {
	wantError(t, sample(t, "traces/rocprof-compute/mi300a/timestamps.csv"), "line 2:", "Start_Timestamp", "1.62068E+14",
		"spreadsheet")
	wantError(t, v3Trace+v3Row[:80], "line 4:", "cut short")
	wantError(t, v3Trace+v3Row[:40], "line 4:", "cut short")
	wantError(t, "title\n"+v3Trace+"\n"+strings.Replace(v3Row, "9007199254741000", "#REF!", 1), "line 6:",
		"End_Timestamp")
	wantError(t, v3Trace+strings.Replace(v3Row, "1024", "256.000", 1), "line 4:", "two readings")
	wantError(t, v3Trace+strings.ReplaceAll(v3Row, `"`, ""), "line 4:", "13 fields")
	wantError(t, strings.Replace(v3Trace, "End_Timestamp", "Finish", 1), "line 1:", "its end")
}

func TestCountersRepeatALaunch(t *testing.T) {
	f := mustParse(t, "Agent_Id,Process_Id,Kernel_Name,Counter_Name,Start_Timestamp,End_Timestamp\n"+
		"1,7,k,SQ_WAVES,10,20\n1,7,k,GRBM_COUNT,10,20\n1,8,k,SQ_WAVES,30,40\n")
	if f.Launches != 2 || len(f.Processes) != 2 || f.Processes[1].PID != 8 {
		t.Errorf("got %d launches of %d processes", f.Launches, len(f.Processes))
	}
}

func TestAgentNumbers(t *testing.T) {
	topology := mustParse(t, agentInfo).Processes[0].Topology
	gpu := topology.Agents[1]
	if *gpu.CUCount != 110 || *gpu.HiveID != 17332996360099338395 || gpu.GridMaxDim[2] != 7 || gpu.SIMDCount != nil {
		t.Errorf("got %+v", gpu)
	}
	for agent, want := range map[string]string{
		"1": " 2 ", "Agent 2": " 5 ", "Agent 5": " 5 ", "GPU 0": " 2 ", "Agent 0": " ? ",
	} {
		f := mustParse(t, v3Header+strings.Replace(v3Row, "Agent 1", agent, 1))
		f.Processes[0].Topology = topology
		if got := described(t, f)[0]; !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want node%s", agent, got, want)
		}
	}
}

func TestRealAgentInfo(t *testing.T) {
	content := sample(t, "traces/rocprofv3-agent-info/mi250x-pawsey/2761102_agent_info.csv")
	agents := mustParse(t, content).Processes[0].Topology.Agents
	gpu := agents[len(agents)-1]
	if len(agents) != 5 || gpu.NodeID != 8 || gpu.LogicalNodeID != 4 || *gpu.CUCount != 110 ||
		*gpu.ProductName != "AMD Instinct MI250X" {
		t.Errorf("got %d agents, the last %+v", len(agents), gpu)
	}
}

func TestQuotesAndBreaksInAName(t *testing.T) {
	trace := strings.Replace(v3Trace, "=sum", "operator\"\"_x,\ny", 1)
	if got := mustParse(t, trace).Kernels[1]; got != "operator\"_x,\ny" {
		t.Errorf("got %q", got)
	}
	wantError(t, trace+"KERNEL_DISPATCH,1\n", "line 5:")
}

func FuzzSplitPlain(f *testing.F) {
	for _, seed := range []string{strings.TrimSpace(v3Row), `a,"",`, `"a""b",c`, `a"b`, `"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		s := &sheet{header: &header{separator: ","}}
		if line == "" || strings.ContainsAny(line, "\r\n") || !s.splitPlain(line) {
			return
		}
		if want, err := csv.NewReader(strings.NewReader(line)).Read(); err != nil || !reflect.DeepEqual(s.row, want) {
			t.Errorf("got %q, and encoding/csv %q, %v", s.row, want, err)
		}
	})
}
