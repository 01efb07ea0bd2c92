package formats

import (
	"fmt"
	"strings"
	"testing"
)

func torchKernels(times ...string) string {
	var events []string
	for _, event := range times {
		events = append(events, fmt.Sprintf(`{"ph": "X", "cat": "kernel", "name": "k", %s}`, event))
	}
	return `{"traceEvents": [` + strings.Join(events, ",") + "]}"
}

func TestALaunchWithNoRealTimeIsSkippedAndCounted(t *testing.T) {
	const table, sound = "KernelName,BeginNs,EndNs\nk,1000,1007\n", `"ts": 1750000000000000, "dur": 0.007`
	_, backwards := buildRocpd(t, `UPDATE rocpd_kernel_dispatch_run SET "end" = 1 WHERE id = 2`)
	_, negative := buildRocpd(t, `UPDATE rocpd_kernel_dispatch_run SET start = -1 WHERE id = 2`)
	for name, content := range map[string]string{
		"a start of 0":       table + "k,0,140000000000000\n",
		"both 0":             table + "k,0,0\n",
		"empty cells":        table + "k,,\n",
		"backwards":          table + "k,2000,1999\n",
		"negative":           table + "k,-1,1999\n",
		"all ones":           table + "k,2000,18446744073709551615\n",
		"counters":           "Kernel_Name,Counter_Name,BeginNs,EndNs\nk,A,1,8\nk,B,1,8\nk,A,0,0\nk,B,0,0\n",
		"PyTorch, negative":  torchKernels(sound, `"ts": 1750000000000010, "dur": -0.001`),
		"PyTorch, wrapped":   torchKernels(sound, `"ts": 1750000000000010, "dur": 18446744073709551.615`),
		"PyTorch, no length": torchKernels(sound, `"ts": 1750000000000010`),
		"PyTorch, 0":         torchKernels(`"ts": 0, "dur": 0`, sound),
		"PyTorch, in 1970":   torchKernels(`"ts": 12, "dur": 3`, sound),
		"rocprofv3's JSON": strings.Replace(rocprofJSON, `"kernel_dispatch": [`,
			`"kernel_dispatch": [{"start_timestamp": 5, "dispatch_info": {"kernel_id": 7}},`, 1),
		"rocpd, backwards": backwards,
		"rocpd, negative":  negative,
		"rpd":              rpd(t, "DELETE FROM rocpd_op WHERE id = 4; UPDATE rocpd_op SET start = 0 WHERE id = 3"),
	} {
		f, err := parse(t, content)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := launches(t, f); len(got) != 1 || got[0].Duration != 7 || f.Launches != 1 || f.Untimed != 1 {
			t.Errorf("%s: got %+v, and %d skipped", name, got, f.Untimed)
		}
	}
}

func TestCopiesAreNoLaunches(t *testing.T) {
	const operations = "Domain,Operation,Kernel_Name,Start_Timestamp,Stop_Timestamp,Correlation_ID\n\n" +
		"HIP_OPS_DOMAIN,\"CopyHostToDevice\",,100,900,1\nHIP_OPS_DOMAIN,\"KernelExecution\",\"k\",1000,1007,2\n"
	files := []string{operations}
	for _, name := range []string{
		"MEMORY_COPY_HOST_TO_DEVICE", "CopyDeviceToHost", "FillBuffer", "Marker", "Memcpy HtoD (Host -> Device)",
	} {
		trace := torchKernels(`"ts": 1, "dur": 9`, `"ts": 20, "dur": 1`)
		files = append(files, strings.Replace(trace, `"k"`, `"`+name+`"`, 1))
	}
	for _, content := range files {
		if f := mustParse(t, content); f.Launches != 1 || f.Untimed != 0 || f.Kernels[0] != "k" {
			t.Errorf("got %q for %s", described(t, f), content)
		}
	}
}
