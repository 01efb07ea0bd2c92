package formats

import (
	"reflect"
	"strings"
	"testing"
)

const torchTrace = `{"schemaVersion": 1, "traceEvents": [
{"ph": "X", "cat": "cuda_runtime", "name": "hipLaunchKernel", "pid": 77, "tid": 77, "args": {"correlation": 1, "grid": [3, 2, 1], "block": [64, 1, 1]}},
{"ph": "X", "cat": "kernel", "name": "scale", "pid": 2, "tid": 0, "ts": 9007199254740.993, "dur": 0.007, "args": {"device": 2, "correlation": 1}},
{"ph": "X", "cat": "gpu_memcpy", "name": "copy kernel", "pid": 2, "tid": 0, "ts": 1, "dur": 1},
{"ph": "f", "cat": "kernel", "name": "flow", "id": 1},
{"ph": "X", "cat": "Kernel", "name": "old", "pid": 0, "tid": "stream 7", "ts": 12, "dur": 1.5e-1, "args": {}}
], "host_name": "n1", "baseTimeNanoseconds": 1700000000000000000}
`

// The dispatches come before what they refer to, as after sorting the keys.
const rocprofJSON = `{"rocprofiler-sdk-tool": [{
"buffer_records": {"hip_api": [{"start_timestamp": 1}], "kernel_dispatch": [
{"start_timestamp": 9007199254740993, "end_timestamp": 9007199254741000, "dispatch_info": {"agent_id": {"handle": 900}, "kernel_id": 8,
 "workgroup_size": {"x": 64, "y": 1, "z": 1}, "grid_size": {"x": 128, "y": 1, "z": 1}}}]},
"agents": [{"id": {"handle": 900}, "node_id": 3, "type": 2, "fw_version": {"uCode": 38, "Major": 0}, "caches": [{"type": {"Data": 1, "HSACU": 1}}]}],
"kernel_symbols": [{"kernel_id": 7, "kernel_name": "idle.kd"}, {"kernel_id": 8, "kernel_name": "_Z5scalev.kd", "formatted_kernel_name": "scale()"}],
"metadata": {"pid": 908, "node": {"hostname": "n2"}}}]}
`

func TestPyTorch(t *testing.T) {
	f := mustParse(t, torchTrace)
	want := []string{"scale ? 1709007199254740993+7 [192 2 1]/[64 1 1]", "old ? 1700000000000012000+150 [0 0 0]/[0 0 0]"}
	if got := described(t, f); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
	if p := f.Processes[0]; p.Host != "n1" || p.PID != 77 || !f.WallClock || launches(t, f)[1].Queue != 7 {
		t.Errorf("got %+v", p)
	}
}

func TestPyTorchGridsFromRocprofilerSDK(t *testing.T) {
	for sizes, want := range map[string]string{
		`"grid": [256, 1, 1], "block": [4096, 1, 1]`: "[4096 1 1]/[256 1 1]",
		`"grid": [256, 1, 1], "block": [1025, 1, 1]`: "[262400 1 1]/[256 1 1]",
		`"grid": [2000, 1, 1], "block": [64, 1, 1]`:  "[128000 1 1]/[64 1 1]",
		`"grid": [256, 1, 1], "block": [512, 1, 1]`:  "[0 0 0]/[0 0 0]",
	} {
		trace := strings.NewReplacer(`"grid": [3, 2, 1], "block": [64, 1, 1]`, sizes, "schemaVersion", "rocprofiler-sdk_version").Replace(torchTrace)
		if got := described(t, mustParse(t, trace))[0]; !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %s, want %s", sizes, got, want)
		}
	}
}

func TestRocprofJSON(t *testing.T) {
	f := mustParse(t, rocprofJSON)
	if got := described(t, f); !reflect.DeepEqual(got, []string{"scale() 3 9007199254740993+7 [128 1 1]/[64 1 1]"}) || len(f.Kernels) != 1 {
		t.Errorf("got %q of %q", got, f.Kernels)
	}
	p := f.Processes[0]
	if gpu := p.Topology.Agents[0]; p.Host != "n2" || p.PID != 908 || *gpu.FWVersion != 38 || *gpu.Caches[0].Type != 9 {
		t.Errorf("got %+v with %+v", p, gpu)
	}
}

func TestRealJSONAgents(t *testing.T) {
	agents := mustParse(t, sample(t, "traces/rocprofv3-json/tracelens/908_results.json.gz")).Processes[0].Topology.Agents
	gpu := agents[2]
	// agent_info.csv gives 2889327232 for this model, with a top bit that this release leaves out of its JSON.
	if len(agents) != 10 || *gpu.UniqueID != 0x4ff54632b01714cb || *gpu.Capability|1<<31 != 2889327232 || len(gpu.Caches) != 550 ||
		*gpu.MemBanks[0].SizeInBytes != 309220868096 || *gpu.IOLinks[0].Flags != 1 || gpu.IOLinks[7].Index != 7 {
		t.Errorf("got %d agents; unique id %x, capability %d", len(agents), *gpu.UniqueID, *gpu.Capability)
	}
}

func TestDamagedJSON(t *testing.T) {
	wantError(t, torchTrace[:strings.Index(torchTrace, `"dur": 0.007`)], "line 3,", "cut short")
	wantError(t, torchTrace[:strings.Index(torchTrace, `], "host`)], "line 7,", "cut short")
	wantError(t, strings.Replace(torchTrace, `"ts": 12,`, `"ts": 12;`, 1), "line 6,", "';'")
	wantError(t, strings.Replace(torchTrace, "0.007", `"soon"`, 1), "line 3,", "dur", "soon")
	wantError(t, torchTrace+torchTrace, "line 8,", "more follows")
	wantError(t, strings.Replace(rocprofJSON, "9007199254740993", "9.0072e15", 1), "line 4,", "start_timestamp", "9.0072e15")
	wantError(t, strings.Replace(rocprofJSON, `"dispatch_info"`, `"info"`, 1), "line 4,", "dispatch_info")
	wantError(t, strings.Replace(torchTrace, `"gpu_memcpy", "name": "copy`, `"python_function", "name": "f("a")`, 1),
		"line 4,", "with_stack")
	wantError(t, strings.Replace(rocprofJSON, `"kernel_id": 8, "k`, `"kernel_id": 9, "k`, 1), "kernel_symbols lacks 1")
}
