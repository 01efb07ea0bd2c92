package collector_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// An answer lists KFD nodes in a runtime's order. One ISA stands for all of HSA's GPUs.
type answer struct {
	HSA, HIP, OpenCL []int
	ISA              []string
}

// A recording is what the real runtimes of ROCm 6.3.3 answered on a captured machine. OpenCL's is from 6.4.3.
type recording struct {
	Machine string
	Env     simulate.Env
	Deny    []int32 // by the device cgroup
	answer
	Differs map[string]answer // by release
}

func recordings(s *stacktest.Stack, name string) (all []recording) {
	text, err := os.ReadFile("testdata/" + name)
	s.Must(err)
	for line := range strings.Lines(string(text)) {
		var r recording
		s.Must(json.Unmarshal([]byte(line), &r))
		all = append(all, r)
	}
	return all
}

// recordedMachines rebuilds the captures from what HSA said of their GPUs, so that no capture is needed.
func recordedMachines(t *testing.T) map[string]*simulate.Host {
	hosts := map[string]*simulate.Host{}
	for _, line := range recordedAgents(t)[1:] {
		cells := strings.Split(line, "|")
		machine, node, processor, uuid := cells[0], cells[1], cells[2], cells[3]
		if hosts[machine] == nil {
			hosts[machine] = &simulate.Host{Root: t.TempDir()}
			hosts[machine].Write(nodes+"0/properties", "cpu_cores_count 64\n")
			hosts[machine].Write(nodes+"1/properties", "cpu_cores_count 64\n")
		}
		id, _ := strconv.ParseUint(uuid[len("GPU-"):], 16, 64)
		hosts[machine].Write(nodes+node+"/properties",
			"cpu_cores_count 0\nsimd_count 4\ngfx_target_version %d\ncapability %d\nunique_id %d\n",
			map[string]int{"gfx90a": 90010, "gfx942": 90402}[processor], 1<<26, id)
	}
	for machine, h := range hosts {
		hosts[machine] = simulate.OnCapture(h.Root, machine, time.Now())
	}
	return hosts
}

// A trial is a recording run as a process under one release.
type trial struct {
	recording
	release *string
}

// run returns, for each trial, aggregates over its rows of process_visibility. The
// records skip /proc, where a thousand processes would take seconds to write.
func run(s *stacktest.Stack, hosts map[string]*simulate.Host, trials []trial, columns string) []string {
	for _, h := range hosts {
		s.Collect(h)
		topology, _, err := collector.Describe(s.CollectorConfig(h))
		s.Must(err)
		var records []schema.Process
		for i, trial := range trials {
			if trial.Machine == h.Name {
				records = append(records, schema.Process{
					ProcessID: schema.ProcessID{PID: int32(i + 1)}, Job: schema.Job{Scheduler: "user", JobID: "trials"},
					TopologyHash: &topology.Hash, Env: trial.Env, ROCmRelease: trial.release, OpenedKFD: true,
					Used: []int32{},
					Accessible: slices.DeleteFunc(slices.Clone(h.GPUs), func(node int32) bool {
						return slices.Contains(trial.Deny, node)
					}),
				})
			}
		}
		simulate.Report(h, schema.Facts, time.Now(), records...)
		s.Must(h.Publish(s.Context(), s.NATS))
	}
	s.Wait()
	rows := s.Rows("SELECT " + columns + " FROM process_visibility GROUP BY pid ORDER BY pid")
	if len(rows) != len(trials) {
		s.Fatalf("%d of %d trials have rows", len(rows), len(trials))
	}
	return rows
}

func ordered(value, index string) string {
	return fmt.Sprintf("coalesce(string_agg(%s::text, ',' ORDER BY %s) FILTER (WHERE %[2]s IS NOT NULL), '')", value,
		index)
}

func TestVisibilityIsTheRuntimes(t *testing.T) {
	s := newStack(t)
	byRelease := regexp.MustCompile(`(?i)GPU-|OVERRIDE`) // the releases agree on all else
	var trials []trial
	for _, r := range recordings(s, "runtimes.jsonl") {
		trials = append(trials, trial{r, nil})
		for _, release := range []string{"6.0.2", "6.1.0", "6.3.3", "6.4.3"} {
			if r.Differs != nil || r.Machine == "mi210" && byRelease.MatchString(fmt.Sprint(r.Env)) {
				trial := trial{r, &release}
				if other, differs := r.Differs[release]; differs {
					trial.answer = other
				}
				if release != "6.4.3" {
					trial.OpenCL = nil
				}
				trials = append(trials, trial)
			}
		}
	}
	rows := run(s, recordedMachines(t), trials, strings.Join([]string{
		ordered("node_id", "hsa_index"), ordered("node_id", "hip_index"), ordered("node_id", "opencl_index"),
		ordered("isa", "hsa_index"),
		"bool_and((hip_index IS NULL) <> (hidden_by IS NULL))",
	}, ", "))
	for i, trial := range trials {
		got := strings.Split(rows[i], "|")
		want := []string{simulate.List(trial.HSA), simulate.List(trial.HIP), got[2], got[3], "t"}
		if trial.OpenCL != nil {
			want[2] = simulate.List(trial.OpenCL)
		}
		if trial.ISA != nil {
			want[3] = strings.Join(slices.Repeat(trial.ISA, len(trial.HSA)/len(trial.ISA)), ",")
		}
		if !slices.Equal(got, want) {
			release, _ := json.Marshal(trial.release)
			t.Errorf("%s, ROCm %s, %q, denied %v:\n got %q\nwant %q",
				trial.Machine, release, trial.Env, trial.Deny, got, want)
		}
	}
}

func TestSDKColumnsAreTheSDKs(t *testing.T) {
	s := newStack(t)
	var trials []trial
	for _, r := range recordings(s, "sdk.jsonl") {
		trials = append(trials, trial{r, nil})
	}
	// Where the SDK's parser parts from the runtimes', as read from its source.
	for _, c := range []struct {
		rocr, hip string
		hsa, both []int
	}{
		{"1,x,2", "", []int{3, 4}, []int{3, 4}},
		{"1,,2", "1", []int{3, 4}, []int{4}},
		{"1 2", "01", []int{3, 4}, []int{4}},
		{"x,4", "1", []int{6}, []int{6}},
		{"0x2,+1", "", nil, nil},
		{"GPU-0x001901EAD3A2ECD4A6z", "", []int{2}, []int{2}},
		{"GPU-1901", "", nil, nil},
		{"1,2", `"0,1"`, []int{3, 4}, nil},
	} {
		env := simulate.Env{"ROCR_VISIBLE_DEVICES": c.rocr, "HIP_VISIBLE_DEVICES": c.hip}
		trials = append(trials, trial{
			recording{Machine: "mi210", Env: env, answer: answer{HSA: c.hsa, HIP: c.both}}, nil,
		})
	}
	var columns []string
	for _, bit := range []string{"sdk_hsa", "sdk_hip", "sdk_rccl", "sdk_rocdecode"} {
		columns = append(columns, ordered("node_id", "CASE WHEN "+bit+" THEN node_id END"))
	}
	rows := run(s, map[string]*simulate.Host{"mi210": recordedMachines(t)["mi210"]}, trials,
		strings.Join(columns, ", "))
	for i, trial := range trials {
		if want := simulate.List(trial.HSA) + strings.Repeat("|"+simulate.List(trial.HIP), 3); rows[i] != want {
			t.Errorf("%q:\n got %s\nwant %s", trial.Env, rows[i], want)
		}
	}
}
