package formats

import (
	"strings"
	"testing"
)

func FuzzKernelCSV(f *testing.F) {
	fuzzReader(f, v3Trace, "Index;KernelName;gpu-id;pid;grd;wgr;BeginNs;EndNs;DurationNs\r\n"+
		"0;k.kd;2;7;1.024;64;1,0E+1;20;10")
}

func FuzzAgentInfo(f *testing.F)   { fuzzReader(f, agentInfo) }
func FuzzPyTorch(f *testing.F)     { fuzzReader(f, torchTrace) }
func FuzzRocprofJSON(f *testing.F) { fuzzReader(f, rocprofJSON) }
func FuzzSacct(f *testing.F)       { fuzzReader(f, sacctOutput, strings.ReplaceAll(sacctOutput, "|", "|#")) }
func FuzzGzip(f *testing.F)        { fuzzReader(f, zipped(v3Trace), zipped(torchTrace)) }

// fuzzReader wants an error, or a file of which everything can be read back.
func fuzzReader(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		mustParse(f, seed)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		file, err := parse(t, content)
		if err != nil {
			return
		}
		for _, l := range launches(t, file) {
			if describe(file, l); l.Start < 0 || l.Duration < 0 || l.Start+l.Duration < 0 {
				t.Fatalf("impossible launch %+v", l)
			}
		}
		if int64(len(jobs(t, file))) != file.Jobs {
			t.Fatal("jobs were lost")
		}
	})
}
