package importer

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

const traceBytes = 1 << 30

// A simulatedTrace is a text format. Its row takes a launch's number, kernel, kernel's name, start, duration and end.
type simulatedTrace struct{ head, row, tail string }

func kernelName(kernel int) string {
	return fmt.Sprintf("void at::native::vectorized_elementwise_kernel<%d, at::native::AddFunctor<float>>(int, float*)", kernel)
}

const simulatedKernels = 200

func (s simulatedTrace) write(b *testing.B, path string) (launches int) {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	out, random := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 2))
	size, _ := out.WriteString(s.head)
	for start := int64(1e15); size < traceBytes; launches++ {
		kernel := random.IntN(simulatedKernels)
		duration := 2000 + int64(kernel)*300 + random.Int64N(1000)
		n, _ := fmt.Fprintf(out, s.row, launches, kernel, kernelName(kernel), start, duration, start+duration)
		size, start = size+n, start+duration+random.Int64N(5000)
	}
	_, _ = out.WriteString(s.tail)
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
	return launches
}

func textTraces() map[string]simulatedTrace {
	var symbols []string
	for kernel := range simulatedKernels {
		symbols = append(symbols, fmt.Sprintf(`{"kernel_id":%d,"formatted_kernel_name":%q}`, kernel, kernelName(kernel)))
	}
	return map[string]simulatedTrace{
		"csv": {
			head: "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp," +
				"LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,SGPR_Count,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z\n",
			row: `"KERNEL_DISPATCH","Agent 2",16,0,3785403,%[1]d,%[2]d,"%[3]s",%[1]d,%[4]d,%[6]d,0,0,32,0,48,256,1,1,524288,1,1` + "\n",
		},
		"rocprofv3-json": {
			head: `{"rocprofiler-sdk-tool":[{"kernel_symbols":[` + strings.Join(symbols, ",") + `],"buffer_records":{"kernel_dispatch":[` +
				`{"start_timestamp":1,"end_timestamp":2,"dispatch_info":{}}`,
			row: `,{"size":184,"kind":11,"operation":2,"thread_id":908,"correlation_id":{"internal":%[1]d,"external":0},"start_timestamp":%[4]d,` +
				`"end_timestamp":%[6]d,"dispatch_info":{"size":72,"agent_id":{"handle":37946},"queue_id":{"handle":16},"kernel_id":%[2]d,"dispatch_id":%[1]d,` +
				`"workgroup_size":{"x":512,"y":1,"z":1},"grid_size":{"x":512,"y":1,"z":1}},"stream_id":{"handle":0}}`,
			tail: "]}}]}",
		},
		// No kernel answers its call, so all calls wait: the worst case for memory.
		"pytorch": {
			head: `{"baseTimeNanoseconds":1751410836000000000,"traceEvents":[{"ph":"X","cat":"kernel","name":"first","ts":1,"dur":1}`,
			row: `,{"ph":"X","cat":"cuda_runtime","name":"hipLaunchKernel","pid":7,"tid":7,"args":{"correlation":%[1]d,"grid":[%[2]d,1,1],"block":[256,1,1]}}` +
				`,{"ph":"X","cat":"kernel","name":"%[3]s","pid":2,"tid":0,"ts":%[1]d.125,"dur":%[5]d,"args":{"device":2,"correlation":-1}}` + "\n",
			tail: "]}",
		},
	}
}

// BenchmarkImport gives the real binary a simulated trace of 1 GB, with the broker and the ingester at work beside it.
func BenchmarkImport(b *testing.B) {
	for _, format := range []string{"csv", "rocprofv3-json", "pytorch", "rocpd"} {
		b.Run(format, func(b *testing.B) {
			s, dir := stacktest.New(b), b.TempDir()
			path, launches := filepath.Join(dir, "trace"), 0
			switch trace := textTraces()[format]; format {
			case "rocpd":
				const rows = 4_000_000 // The padding stands for a run's other tables.
				launches, path = rows+2, rocpd(b, dir, fmt.Sprintf(`
					WITH RECURSIVE n (i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n LIMIT %d)
					INSERT INTO rocpd_kernel_dispatch_run SELECT i, 'a', 40, 3, 1, 1, 0, i * 9000, i * 9000 + i %% 7000, 1024, 64, zeroblob(225) FROM n`, rows))
			case "csv":
				launches = trace.write(b, path)
			default:
				launches = trace.write(b, path) + 1
			}
			cmd := exec.Command(stacktest.Binary(b), "import", "--nats-url", s.NATSURL, "--job", "1", path)
			cmd.Stderr = b.Output()
			b.ResetTimer()
			s.Must(cmd.Start())
			peak := make(chan float64)
			go func() { peak <- followPeak(cmd.Process.Pid) }()
			s.Must(cmd.Wait())
			b.StopTimer()
			peakMB := <-peak
			if b.ReportMetric(peakMB, "peak-MB"); peakMB >= 200 {
				b.Errorf("the import took %.0f MB of memory", peakMB)
			}
			b.ReportMetric(float64(launches)/b.Elapsed().Seconds(), "launches/s")
			b.ReportMetric(float64(launches)/(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Seconds(), "launches/cpu-s")
			s.Wait()
			s.Expect("SELECT sum(calls), min(state) FROM job_kernels, imports", fmt.Sprint(launches, "|complete"))
			if format == "csv" {
				b.ReportMetric(barePass(s, path).Seconds()/b.Elapsed().Seconds(), "of-bare-csv")
			}
		})
	}
}

// followPeak reads a process's high-water mark, in MB, until it exits. The figure that wait gives starts at the parent's.
func followPeak(pid int) (peak float64) {
	mark := regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	for ; ; time.Sleep(5 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		found := mark.FindSubmatch(status)
		if found == nil {
			return peak
		}
		kiB, _ := strconv.ParseFloat(string(found[1]), 64)
		peak = kiB * 1024 / 1e6
	}
}

func barePass(s *stacktest.Stack, path string) time.Duration {
	file, err := os.Open(path)
	s.Must(err)
	defer file.Close()
	began, reader := time.Now(), csv.NewReader(bufio.NewReaderSize(file, 256<<10))
	for reader.ReuseRecord = true; err == nil; {
		_, err = reader.Read()
	}
	return time.Since(began)
}
