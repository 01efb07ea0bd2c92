package queries_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// A trial is a host and a job id of its own. Its play makes one mistake if bad is set, and is otherwise the healthy twin.
type trial struct {
	*simulate.Host
	id  string
	bad bool
}

func ifBad[T any](t trial, bad, good T) T {
	if t.bad {
		return bad
	}
	return good
}

// rank is a confined process that uses the first GPU of its grant, with variables given as NAME=value.
func (t trial) rank(number int, granted []int, variables ...string) simulate.Process {
	p := simulate.Process{Job: t.id, Rank: number, Granted: granted, Accessible: granted, Uses: granted[:1], Env: simulate.Env{}}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		p.Env[name] = value
	}
	return p
}

var findingTrials = []struct {
	name, raises, says string
	play               func(trial)
}{
	{"an empty list", "NO_GPU_VISIBLE", "is set but empty", func(t trial) {
		p := t.rank(0, []int{2}, ifBad(t, "ROCR_VISIBLE_DEVICES=", "HIP_VISIBLE_DEVICES="))
		p.Uses = ifBad(t, nil, p.Uses)
		t.Start(p)
	}},
	{"physical numbers inside a cgroup", "NO_GPU_VISIBLE", `ROCR_VISIBLE_DEVICES="4,5"`, func(t trial) {
		p := t.rank(0, []int{4, 5}, "ROCR_VISIBLE_DEVICES=4,5")
		p.Accessible, p.Uses = ifBad(t, p.Accessible, nil), ifBad(t, nil, p.Granted)
		t.Start(p)
	}},
	{"one rank of two", "GPUS_HIDDEN NO_GPU_VISIBLE", "Rank 1 ", func(t trial) {
		t.Start(t.rank(0, []int{0, 1}, "HIP_VISIBLE_DEVICES=0"))
		p := t.rank(1, []int{0, 1}, ifBad(t, "HIP_VISIBLE_DEVICES=2", "HIP_VISIBLE_DEVICES=1"))
		p.Uses = ifBad(t, nil, []int{1})
		t.Start(p)
	}},
	{"a coordinator", "NO_GPU_VISIBLE", "Rank 1 ", func(t trial) {
		t.Start(t.rank(0, []int{0}))
		p := t.rank(1, []int{0}, ifBad(t, "HIP_VISIBLE_DEVICES=1", "HIP_VISIBLE_DEVICES=-1"))
		p.Uses = nil
		t.Start(p)
	}},
	{"a space in a list", "GPUS_HIDDEN", "the list may hold no spaces", func(t trial) {
		t.Start(t.rank(0, []int{0, 1}, ifBad(t, "HIP_VISIBLE_DEVICES=0, 1", "HIP_VISIBLE_DEVICES=0,1")))
	}},
	{"idle because hidden", "GPUS_HIDDEN GRANTED_IDLE", "were watched. unset ROCR_VISIBLE_DEVICES", func(t trial) {
		p := t.rank(0, []int{0, 1}, ifBad(t, "HIP_VISIBLE_DEVICES=0", "HIP_VISIBLE_DEVICES=0,1"))
		p.Age, p.Uses = 10*time.Minute, ifBad(t, p.Uses, p.Granted)
		t.Start(p)
		t.Recall()
	}},
	{"a program that sets its own list", "NO_GPU_VISIBLE", "Rank 0 ", func(t trial) {
		p := t.rank(0, []int{3}, "HIP_VISIBLE_DEVICES=3")
		p.Uses = ifBad(t, nil, p.Uses)
		t.Start(p)
	}},
	{"a bad entry", "GPUS_HIDDEN", `ends at "x"`, func(t trial) {
		t.Start(t.rank(0, []int{0, 1}, ifBad(t, "HIP_VISIBLE_DEVICES=0,x,1", "HIP_VISIBLE_DEVICES=0,1,-1")))
	}},
	{"a short list", "GPUS_HIDDEN", "saw 1 of its 2 GPUs", func(t trial) {
		t.Start(t.rank(0, []int{0, 1}, "CUDA_VISIBLE_DEVICES=0"))
		if p := t.rank(1, []int{0, 1}, "CUDA_VISIBLE_DEVICES=1"); !t.bad {
			p.Uses = []int{1}
			t.Start(p)
		}
	}},
	{"two lists", "MASKS_DISAGREE", `CUDA_VISIBLE_DEVICES="1"`, func(t trial) {
		t.Start(t.rank(0, []int{0, 1}, "HIP_VISIBLE_DEVICES=0,1", ifBad(t, "CUDA_VISIBLE_DEVICES=1", "CUDA_VISIBLE_DEVICES=0,1")))
	}},
	{"ranks on device 0", "RANKS_SHARE_GPU", "shared GPU node 2 while GPU node 3 had no work", func(t trial) {
		for rank := range 4 { // two ranks on each GPU is no fault
			p := t.rank(rank, []int{0, 1})
			p.Uses = ifBad(t, p.Uses, []int{rank % 2})
			t.Start(p)
		}
	}},
	{"torchrun's ranks in one task", "RANKS_SHARE_GPU", "2 ranks (0-1)", func(t trial) {
		for worker := range 2 { // the twin is one rank and its data loader
			t.Start(t.rank(0, []int{0, 1}, fmt.Sprint("RANK=", ifBad(t, worker, 0))))
		}
	}},
	{"past the grant", "NOT_CONFINED OUTSIDE_ALLOCATION", "used GPU node 2, but the job was granted GPU node 5", func(t trial) {
		p := t.rank(0, []int{3})
		p.Accessible, p.Uses = nil, ifBad(t, []int{0}, p.Uses)
		t.Start(p)
	}},
	{"a login of the same user", "FOREIGN_PROCESS", "outside any job, used GPU node 3", func(t trial) {
		t.Start(t.rank(0, []int{1}))
		t.Start(simulate.Process{Uses: ifBad(t, []int{1}, []int{2})})
	}},
	{"another ISA", "GFX_OVERRIDE", "ran gfx90a as gfx908", func(t trial) {
		t.Start(t.rank(0, []int{0}, ifBad(t, "HSA_OVERRIDE_GFX_VERSION=9.0.8", "HSA_OVERRIDE_GFX_VERSION=9.0.10")))
	}},
	{"an untouched GPU", "GRANTED_IDLE", "GPU node 3 had no queue and no memory in the 20 minutes", func(t trial) {
		p := t.rank(0, []int{0, 1})
		p.Age = ifBad(t, 20*time.Minute, 2*time.Minute)
		t.Start(p)
		t.Recall()
	}},
	{"idle only while it was watched", "GRANTED_IDLE", "GPU node 3 had", func(t trial) {
		p := t.rank(0, []int{0, 1})
		p.Age = time.Hour
		if t.Start(p); t.bad {
			t.Recall()
		}
	}},
	{"memory left behind", "DIRTY_AT_START FOREIGN_PROCESS", "It was held by job 77", func(t trial) {
		t.Start(simulate.Process{Job: "77" + t.id, Granted: ifBad(t, []int{0}, []int{1}), Uses: ifBad(t, []int{0}, []int{1}), Age: 9 * time.Minute, VRAM: 8 << 30})
		p := t.rank(0, []int{0})
		p.Age = 2 * time.Minute
		t.Start(p)
		t.Recall()
	}},
	{"a slow GPU", "STRAGGLER", "GPU node 4 (rank 2) took 1.50 times", func(t trial) {
		for rank := range 4 {
			p, compute, waiting := t.rank(rank, simulate.Span(0, 3)), time.Millisecond, time.Millisecond
			if p.Uses = []int{rank}; rank == 2 {
				compute, waiting = ifBad(t, 1500*time.Microsecond, 1100*time.Microsecond), ifBad(t, waiting, 9*waiting)
			}
			t.Launch(t.Start(p), rank, simulate.Timing{Kernel: "gemm", Calls: 1000, Timed: 100, Each: compute},
				simulate.Timing{Kernel: "ncclDevKernel_Generic", Calls: 1000, Timed: 100, Each: waiting})
		}
	}},
	{"no device cgroup", "NOT_CONFINED", "could open 8 GPUs and was granted 1", func(t trial) {
		p := t.rank(0, []int{6}, ifBad(t, "ROCR_VISIBLE_DEVICES=6", "ROCR_VISIBLE_DEVICES=0"))
		p.Accessible = ifBad(t, nil, p.Accessible)
		t.Start(p)
	}},
	{"the other socket", "NUMA_FAR", "CPUs 0-7 fed GPU node 8, whose NUMA node 1 has CPUs 64-127", func(t trial) {
		p := t.rank(0, []int{6})
		p.CPUs = ifBad(t, "0-7", "60-67")
		t.Start(p)
	}},
	{"two hives", "XGMI_SPLIT", "span 2 hives", func(t trial) {
		t.Start(t.rank(0, ifBad(t, []int{3, 4}, simulate.Span(0, 4))))
	}},
}

func TestEachJobFindingHasAHealthyTwin(t *testing.T) {
	s := stacktest.New(t)
	var hosts []*simulate.Host
	for i, c := range findingTrials {
		for twin, bad := range []bool{true, false} {
			id := fmt.Sprint(100 + 2*i + twin)
			hosts = append(hosts, s.Host("host"+id, simulate.MI210))
			c.play(trial{hosts[len(hosts)-1], id, bad})
		}
	}
	s.Collect(hosts...)
	for i, c := range findingTrials {
		bad, twin := fmt.Sprint(100+2*i), fmt.Sprint(101+2*i)
		if got := s.Rows("SELECT code FROM job_findings WHERE job_id = $1 AND fix <> '' ORDER BY code", bad); strings.Join(got, " ") != c.raises {
			t.Errorf("%s raised %v, want %s", c.name, got, c.raises)
		}
		if got := s.Rows("SELECT evidence || ' ' || fix FROM job_findings WHERE job_id = $1", bad); !strings.Contains(strings.Join(got, "\n"), c.says) {
			t.Errorf("%s: %q is not in %q", c.name, c.says, got)
		}
		// Some twins are unconfined, which is only advice.
		got := s.Rows("SELECT code FROM jobs LEFT JOIN job_findings USING (job_id, job_key) WHERE job_id = $1", twin)
		if !slices.Equal(got, []string{"NULL"}) && (c.raises == "NOT_CONFINED" || !slices.Equal(got, []string{"NOT_CONFINED"})) {
			t.Errorf("the healthy twin of %s raised %v", c.name, got)
		}
	}
}

func TestMixedHardware(t *testing.T) {
	s := stacktest.New(t)
	whole, same, divided, older := s.Host("a", simulate.MI300X), s.Host("b", simulate.MI300X), s.Host("c", simulate.MI300XCPX), s.Host("d", simulate.MI210)
	for job, other := range []*simulate.Host{same, divided, older} {
		for rank, h := range []*simulate.Host{whole, other} {
			h.Start(trial{id: fmt.Sprint(job + 1)}.rank(rank, []int{job}))
		}
	}
	s.Collect(whole, same, divided, older)
	s.Expect("SELECT job_id, code, evidence FROM job_findings ORDER BY 1",
		"2|MIXED_HARDWARE|The job had 1 × MI300X CPX NPS1 (38 CUs, as on c) and 1 × MI300X SPX NPS1 (304 CUs, as on a). The slowest sets the pace.",
		"3|MIXED_HARDWARE|The job had 1 × MI210 (104 CUs, as on d) and 1 × MI300X SPX NPS1 (304 CUs, as on a). The slowest sets the pace.")
}

func TestANormalHandoverIsNotDirty(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("host", simulate.MI210)
	// Replay samples in the middle of each half hour.
	sample := time.Now().Add(-time.Hour).Truncate(time.Hour).Add(15 * time.Minute)
	job := func(id string, gpu int, from, to time.Duration) simulate.PastJob {
		return simulate.PastJob{ID: id, User: "user1", From: sample.Add(from), To: sample.Add(to), Granted: []int{gpu}, Uses: []int{gpu}, VRAM: 8 << 30}
	}
	h.Replay(simulate.Run{From: sample.Add(-5 * time.Minute), To: sample.Add(5 * time.Minute), Jobs: []simulate.PastJob{
		job("1", 0, -time.Minute, 3*time.Second), job("2", 0, 6*time.Second, time.Minute),
		job("3", 1, -time.Minute, 30*time.Second), job("4", 1, 6*time.Second, time.Minute),
		job("5", 2, -time.Minute, 3*time.Minute), job("6", 2, 2*time.Minute, 4*time.Minute), // no sample in the minute before
	}})
	s.Collect(h)
	s.Expect("SELECT job_id, evidence FROM job_findings WHERE code = 'DIRTY_AT_START'",
		"4|On host, GPU node 3 held 8.0 GiB of VRAM when the job started. It was held by job 3.")
}
