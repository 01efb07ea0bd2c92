package formats

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

func parse(t testing.TB, content string) (*File, error) {
	f, err := Read(context.Background(), Source{Reader: strings.NewReader(content), Zone: time.UTC})
	if err == nil {
		t.Cleanup(f.Close)
	}
	return f, err
}

func mustParse(t testing.TB, content string) *File {
	t.Helper()
	f, err := parse(t, content)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func sample(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(testenv.Shared(t, "data/"+name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func launches(t testing.TB, f *File) (all []Launch) {
	t.Helper()
	if err := f.EachLaunch(func(l *Launch) error { all = append(all, *l); return nil }); err != nil {
		t.Fatal(err)
	}
	return all
}

// describe prints a launch as "kernel node start+duration grid/block".
func describe(f *File, l Launch) string {
	node := "?"
	if n := f.Processes[l.Process].Node(l.Device); n != nil {
		node = fmt.Sprint(*n)
	}
	return fmt.Sprintf("%.24s %s %d+%d %v/%v", f.Kernels[l.Kernel], node, l.Start, l.Duration, l.Grid, l.Block)
}

func zipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, content)
	w.Close()
	return out.String()
}

func wantError(t *testing.T, content string, parts ...string) {
	t.Helper()
	_, err := parse(t, content)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q, for %.200q", err, part, content)
		}
	}
}

func TestRealTraces(t *testing.T) {
	for _, c := range []struct {
		name              string
		format            Format
		launches, ns      int64
		kernels, examined int
		launch            string
	}{
		{"rocprofv3-csv/gfx950-wave/3785403_kernel_trace.csv", RocprofV3CSV, 1040, 4927545, 33, -1, ""},
		{"rocprofv3-csv/gfx1035-pawsey/output_kernel_trace.csv", RocprofV3CSV, 1, 4513902, 1, 0,
			"mat_mult(float*, float*, ? 3271053936973+4513902 [1032 520 1]/[8 8 1]"},
		{"rocprofv3-csv/docs-2024-early/kernel_trace.csv", RocprofV3CSV, 1, 66760, 1, -1, ""},
		{"rocprofv3-csv/docs-2025-stream/kernel_trace.csv", RocprofV3CSV, 9, 95360, 4, -1, ""},
		{"rocprofv3-json/tracelens/908_results.json.gz", RocprofV3JSON, 43915, 4441741378, -1, 0,
			"__amd_rocclr_copyBuffer 2 63857982592000+2840 [512 1 1]/[512 1 1]"},
		{"rocprof-v1/mi250-stencil/results.csv", RocprofCSV, 1023, 1837699354, 13, 1,
			"__amd_rocclr_fillBufferA ? 1219236704048334+534083 [26624 0 0]/[256 0 0]"},
		{"rocprof-v1/gfx950-aiter/results.csv", RocprofCSV, 10, 4870186, 3, -1, ""},
		{"rocprof-compute/mi100/timestamps.csv", RocprofCSV, 3, 62560, 1, -1, ""},
		{"rpd/matmul/matmul_result.rpd", Rpd, 29, 26399795, -1, 0,
			"Cijk_Ailk_Bljk_SB_MT128x ? 8306020565922417+26211956 [1792 782 1]/[256 1 1]"},
		// The grid comes from the launch call, in workgroups.
		{"pytorch/mi250-hta/mi250_minitoy_train_ROCm6_2_kineto.json.gz", PyTorch, 14, 110881, 12, 0,
			"void at::native::element ? 1739836029603771648+6880 [384 1 1]/[128 1 1]"},
		// Grid and block are swapped in the file.
		{"pytorch/mi350-aorta/smci350-zts-gtu-c6-25_200691.1758927066581847260.pt.trace.json", PyTorch, 20, 265540, 9, 3,
			"void at::native::reduce_ ? %d+%d [512 128 1]/[512 1 1]"},
		// The call takes work-items.
		{"pytorch/replay-hpctraining/replay_trace.json", PyTorch, 29, 28925812, 2, 9,
			"miopenSp3AsmConv_v30_3_1 ? %d+%d [155648 1 1]/[512 1 1]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := mustParse(t, sample(t, "traces/"+c.name))
			all := launches(t, f)
			var ns int64
			for _, l := range all {
				ns += l.Duration
			}
			if f.Format != c.format || int64(len(all)) != c.launches || ns != c.ns ||
				c.kernels >= 0 && len(f.Kernels) != c.kernels {
				t.Errorf("got %s, %d launches of %d kernels, %d ns", f.Format, len(all), len(f.Kernels), ns)
			}
			if c.examined < 0 {
				return
			}
			l := all[c.examined]
			if strings.Contains(c.launch, "%d") {
				c.launch = fmt.Sprintf(c.launch, l.Start, l.Duration)
			}
			if got := describe(f, l); got != c.launch {
				t.Errorf("got  %s\nwant %s", got, c.launch)
			}
		})
	}
}

func TestOtherFiles(t *testing.T) {
	for content, want := range map[string]error{
		"":                           ErrUnknown,
		"a,b\n1,2\n":                 ErrUnknown,
		`{"name": "settings"}`:       ErrUnknown,
		"Job ID: 7\nState: FAILED\n": ErrUnknown,
		`{not json`:                  ErrUnknown,
		"\x7fELF\x02\x01\x00\r\x00":  ErrUnknown,
		`{"traceEvents": [{"ph": "X", "cat": "cpu_op", "name": "a"}]}`:       ErrNoLaunches,
		"Domain,Function,Start_Timestamp,End_Timestamp\nHIP,hipMalloc,1,2\n": ErrNoLaunches,
		"Index,KernelName,gpu-id,SQ_WAVES\n0,k,0,12\n":                       ErrNoLaunches,
		sample(t, "traces/rocprof-v1/mi250-stencil/results.stats.csv"):       ErrNoLaunches,
		sample(t, "traces/rocprof-v1/mi250-stencil/results.db"):              ErrNoLaunches,
	} {
		if _, err := parse(t, content); !errors.Is(err, want) {
			t.Errorf("got %v, want %v, for %.40q", err, want, content)
		}
	}
}

func TestAMissingPartIsNamed(t *testing.T) {
	wantError(t, "Index,gpu-id,grd,BeginNs,EndNs\n0,1,64,10,20\n", "line 1: the column Kernel_Name is missing")
	wantError(t, "pid,KernelName,BeginNs,EndNs\n#REF!,k,10,20\n", "line 2: pid:")
	wantError(t, "101|physics|COMPLETED\n", "--noheader")
}

func TestATableCutInItsLastCell(t *testing.T) {
	for _, whole := range []string{
		"KernelName,BeginNs,EndNs,DurationNs\nk,1000,1250,250", "KernelName,BeginNs,EndNs,CompleteNs\nk,1000,1250,1300",
		"KernelName,BeginNs,EndNs\nk,1000,1250",
	} {
		if !mustParse(t, whole).Unterminated || mustParse(t, whole+"\r\n").Unterminated {
			t.Errorf("the ending of %q was misread", whole)
		}
		for cut := 1; cut <= 3; cut++ {
			wantError(t, whole[:len(whole)-cut], "line 2:", "cut short")
		}
	}
}

func TestCutArchive(t *testing.T) {
	for _, content := range []string{
		v3Trace, torchTrace, rocprofJSON, sacctOutput, v3Trace + strings.Repeat(v3Row, 10000),
	} {
		archive := zipped(content)
		mustParse(t, archive)
		wantError(t, archive[:len(archive)-4], "line ", "gzip data is cut short")
	}
}

// endless is a file that never closes its quote.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("x"), len(p))), nil }

func TestEndlessValueIsRefused(t *testing.T) {
	for _, start := range []string{v3Trace + `"`, `{"traceEvents": [{"name": "`, `{"schemaVersion": "`, sacctOutput} {
		_, err := Read(t.Context(), Source{Reader: io.MultiReader(strings.NewReader(start), endless{}), Zone: time.UTC})
		if !errors.Is(err, errTooLong) {
			t.Errorf("got %v after %q", err, start)
		}
	}
}
