package queries_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// pciOrder is the GPU behind each of Slurm's numbers on an MI210 host whose PCI order is not KFD's.
var pciOrder = []int{2, 3, 1, 0, 6, 7, 5, 4}

func (c cast) inPCIOrder() cast {
	c.gresOrder = pciOrder
	return c
}

// paste runs a fix in a shell that has these variables, and returns the variables that it leaves.
func paste(t *testing.T, shell, fix string, env simulate.Env) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), shell, "-ec", fix+"\nenv")
	command.Env = []string{"PATH=" + os.Getenv("PATH")}
	for name, value := range env {
		command.Env = append(command.Env, name+"="+value)
	}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s cannot run %q: %v: %s", shell, fix, err, output)
	}
	lines := strings.Split(string(output), "\n")
	left, _ := schema.AllowList{}.Filter(slices.Values(lines))

	var variables []string
	for name, value := range left {
		variables = append(variables, name+"="+value)
	}
	slices.Sort(variables)
	return strings.Join(variables, "|")
}

func TestAPastedFixMendsTheChain(t *testing.T) {
	t.Parallel()
	two, upper := []int{0, 1}, []int{4, 5}
	cases := []struct {
		name, code string
		sees       string // the KFD nodes that HIP then lists in each task
		cast
	}{
		{"host numbers in a cgroup", "NO_GPU_VISIBLE", "6,7",
			under("slurm", upper, task{env: "ROCR_VISIBLE_DEVICES=4,5", opens: upper})},
		{"the same in a pod", "NO_GPU_VISIBLE", "6,7",
			under("kubernetes", upper, task{env: "HIP_VISIBLE_DEVICES=4,5", opens: upper})},
		{"stacked lists", "NO_GPU_VISIBLE", "6,7",
			under("slurm", upper, task{env: "ROCR_VISIBLE_DEVICES=4,5|CUDA_VISIBLE_DEVICES=4,5"})},
		{"both lists are wrong", "NO_GPU_VISIBLE", "3,4",
			under("slurm", []int{1, 2}, task{env: "ROCR_VISIBLE_DEVICES=1,2|HIP_VISIBLE_DEVICES=1,2", opens: []int{1, 2}})},
		{"an empty list, unconfined", "NO_GPU_VISIBLE", "6,7", under("slurm", upper, task{env: "ROCR_VISIBLE_DEVICES="})},
		{"the same in PCI order", "NO_GPU_VISIBLE", "4,5",
			under("slurm", two, task{env: "ROCR_VISIBLE_DEVICES="}).inPCIOrder()},
		{"stacked lists over ssh", "NO_GPU_VISIBLE", "5",
			under("user", nil, task{env: "ROCR_VISIBLE_DEVICES=3|HIP_VISIBLE_DEVICES=3"})},
		{"host numbers in a container", "NO_GPU_VISIBLE", "6,7",
			under("container", nil, task{env: "ROCR_VISIBLE_DEVICES=4,5", opens: upper})},
		{"a malformed override", "NO_GPU_VISIBLE", "2",
			under("slurm", gpu0, task{env: "HSA_OVERRIDE_GFX_VERSION_2=gfx90a", opens: gpu0})},

		{"spaces", "GPUS_HIDDEN", "2,3", under("user", nil, task{env: "CUDA_VISIBLE_DEVICES=0, 1", uses: gpu0})},
		{"a short list within a short list", "GPUS_HIDDEN", "2,3,4,5",
			under("slurm", four, task{env: "ROCR_VISIBLE_DEVICES=0,1|HIP_VISIBLE_DEVICES=0", opens: four, uses: gpu0})},

		{"another machine's list", "OUTSIDE_ALLOCATION", "6,7",
			under("slurm", upper, task{env: "ROCR_VISIBLE_DEVICES=0,1", uses: two})},
		{"the same in PCI order", "OUTSIDE_ALLOCATION", "8,9",
			under("slurm", upper, task{env: "ROCR_VISIBLE_DEVICES=0,1", uses: two}).inPCIOrder()},

		{"CUDA's list is for each rank", "MASKS_DISAGREE", "2 3", under("slurm", two,
			repeat(2, task{env: "RANK=#|HIP_VISIBLE_DEVICES=0,1|CUDA_VISIBLE_DEVICES=#", opens: two})...)},
		{"CUDA's list has host numbers", "MASKS_DISAGREE", "6,7",
			under("slurm", upper, task{env: "HIP_VISIBLE_DEVICES=0,1|CUDA_VISIBLE_DEVICES=4,5", opens: upper})},
		{"HIP's list leaves the grant", "MASKS_DISAGREE", "6,7",
			under("slurm", upper, task{env: "HIP_VISIBLE_DEVICES=0,1,2|CUDA_VISIBLE_DEVICES=4,5"})},

		{"ranks with a list", "RANKS_SHARE_GPU", "2 4 6",
			under("container", nil, repeat(3, task{env: "RANK=#|HIP_VISIBLE_DEVICES=0,2,4", uses: gpu0})...)},
		{"ranks with no list", "RANKS_SHARE_GPU", "6 7 6",
			under("kubernetes", upper, repeat(3, task{env: "RANK=#|LOCAL_RANK=#", opens: upper, uses: upper[:1]})...)},
		{"torchrun's ranks, unconfined in PCI order", "RANKS_SHARE_GPU", "4 5", under("slurm", two,
			repeat(2, task{env: "RANK=#|SLURM_PROCID=0|ROCR_VISIBLE_DEVICES=2", uses: []int{2}})...).inPCIOrder()},
		{"Ray is told to set no list", "RANKS_SHARE_GPU", "2,3 2,3", under("slurm", two,
			repeat(2, task{env: "RAY_EXPERIMENTAL_NOSET_HIP_VISIBLE_DEVICES=1", opens: two, uses: gpu0})...)},

		{"one GPU each, selected by local rank", "IDLE_RANKS", "2,3 2,3", under("slurm", two,
			task{env: "RANK=0|LOCAL_RANK=0|ROCR_VISIBLE_DEVICES=0", opens: two, uses: gpu0},
			task{env: "RANK=1|LOCAL_RANK=1|ROCR_VISIBLE_DEVICES=1", opens: two, to: time.Second})},
		{"overrides", "GFX_OVERRIDE", "2", under("user", nil,
			task{env: "HSA_OVERRIDE_GFX_VERSION=9.0.8|HSA_OVERRIDE_GFX_VERSION_2=9.0.6", opens: gpu0})},
		{"both CU masks", "CU_MASKED", "2",
			under("user", nil, task{env: "HSA_CU_MASK=0:0-15|ROC_GLOBAL_CU_MASK=0xff", opens: gpu0})},
		{"two hives over ssh", "XGMI_SPLIT", "2,5",
			under("user", nil, task{env: "HIP_VISIBLE_DEVICES=3,4", uses: []int{3, 4}})},
	}

	s := stacktest.New(t)
	for i, c := range cases {
		c.publish(s, fmt.Sprint(100+i))
	}
	s.Wait()

	for i, c := range cases {
		fixes := s.Rows("SELECT fix FROM job_findings WHERE job_id = $1 AND code = $2", fmt.Sprint(100+i), c.code)
		if len(fixes) != 1 {
			t.Fatalf("%s did not raise %s", c.name, c.code)
		}
		again := c.cast
		again.tasks = nil
		for _, was := range c.tasks {
			env := paste(t, "sh", fixes[0], c.environment(was))
			if inBash := paste(t, "bash", fixes[0], c.environment(was)); inBash != env {
				t.Errorf("%s: %q leaves %s in sh, and %s in bash", c.name, fixes[0], env, inBash)
			}
			again.tasks = append(again.tasks, task{env: env, opens: was.opens})
		}
		again.publish(s, fmt.Sprint(200+i))
	}
	s.Wait()

	for i, c := range cases {
		sees := s.Rows(`SELECT string_agg(node_id::text, ',' ORDER BY node_id) FILTER (WHERE hip_index IS NOT NULL)
			FROM process_visibility WHERE job_id = $1 GROUP BY pid ORDER BY pid`, fmt.Sprint(200+i))
		if got := strings.Join(sees, " "); got != c.sees {
			t.Errorf("%s: after the fix of %s, HIP lists %s, want %s", c.name, c.code, got, c.sees)
		}
	}
	s.Expect("SELECT job_id, evidence FROM job_findings WHERE job_id >= '200' AND severity <> 'advice'")
	s.Expect("SELECT job_id FROM processes WHERE job_id >= '200' AND env::text LIKE '%RAY_%'")
}

func TestEachFixFitsItsScheduler(t *testing.T) {
	t.Parallel()
	two, across := []int{0, 1}, []int{3, 4}
	halfUsed := task{opens: two, uses: gpu0, from: 10 * time.Minute}
	far := task{opens: []int{6}, uses: []int{6}, edit: func(p *schema.Process) { p.CPUs = new("0-7") }}
	split := task{opens: across, uses: across}
	probed := func(h *simulate.Host, _ string) {
		simulate.Report(h, schema.Facts, h.Epoch, schema.Runtime{
			ProcessID: firstTask(h), API: "hip", Env: simulate.Env{"HIP_VISIBLE_DEVICES": "4"}, NodeIDs: []int32{},
		})
	}

	expectFindings(stacktest.New(t), []castCase{
		{"an idle GPU", "GRANTED_IDLE", "sbatch --gpus=1 ", under("slurm", two, halfUsed)},
		{"a pod's", "GRANTED_IDLE", "{amd.com/gpu: 1}", under("kubernetes", two, halfUsed)},
		{"a Flux job's", "GRANTED_IDLE", "flux run --gpus-per-node=1 ", under("flux", nil, halfUsed)},
		{"a site's own", "GRANTED_IDLE", "Ask for GPUs, 1 on each host", under("pbs", nil, halfUsed)},

		{"a privileged pod", "NOT_CONFINED OUTSIDE_ALLOCATION", "granted GPU node 7. securityContext",
			under("kubernetes", []int{5}, task{uses: gpu0})},
		{"a pod that asked for none", "OUTSIDE_ALLOCATION", "{amd.com/gpu: 2}", under("kubernetes", noGPU, task{uses: two})},
		{"a program that replaces its list", "OUTSIDE_ALLOCATION", "The program sets ROCR_VISIBLE_DEVICES itself",
			under("slurm", []int{5}, task{env: "ROCR_VISIBLE_DEVICES=5", uses: gpu0})},
		{"a list that the probe saw it set", "NO_GPU_VISIBLE", "The program sets HIP_VISIBLE_DEVICES itself",
			under("slurm", []int{4}, task{opens: []int{4}}).with(probed)},
		{"Slurm's own list, in PCI order", "OUTSIDE_ALLOCATION", "ConstrainDevices=yes  # in cgroup.conf: Slurm and ROCr",
			under("slurm", gpu0, task{env: "ROCR_VISIBLE_DEVICES=0", uses: gpu0}).inPCIOrder()},

		{"far CPUs", "NUMA_FAR", "sbatch --gres-flags=enforce-binding", under("slurm", []int{6}, far)},
		{"a pod's", "NUMA_FAR", "topologyManagerPolicy", under("kubernetes", []int{6}, far)},
		{"a container's", "NUMA_FAR", "docker run --cpuset-cpus=64-127 ", under("container", nil, far)},
		{"a user's", "NUMA_FAR", "taskset -c 64-127 ", under("user", nil, far)},

		{"two hives", "XGMI_SPLIT", " 131 1,1,1,-1,0,0,0,0 132 0,0,0,0,-1,1,1,1 ", under("slurm", across, split)},
		{"a pod's", "XGMI_SPLIT", "device plugin", under("kubernetes", across, split)},
		{"a container's", "XGMI_SPLIT", "--device=/dev/dri/renderD128 --device=/dev/dri/renderD131 ",
			under("container", nil, split)},
	})
}

func TestTheFixOfSplitHivesPrintsGresConf(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	across := []int{3, 4}
	under("slurm", across, task{opens: across, uses: across}).publish(s, "1")
	// Two programs of one user do not talk to each other.
	under("user", nil, task{uses: across[:1]}, task{uses: across[1:]}).publish(s, "2")
	s.Wait()
	s.Expect("SELECT job_id, code FROM job_findings", "1|XGMI_SPLIT")

	output, err := exec.CommandContext(t.Context(), "sh", "-c", s.Rows("SELECT fix FROM job_findings")[0]).Output()
	s.Must(err)
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	const sixth = "NodeName=h1 AutoDetect=off Name=gpu File=/dev/dri/renderD133 Links=0,0,0,0,1,-1,1,1"
	if len(lines) != 8 || lines[5] != sixth {
		t.Errorf("the fix printed\n%s", output)
	}
}

func TestCommandsHoldNoUsersText(t *testing.T) {
	t.Parallel()
	s := stacktest.Idle(t)
	s.Expect(`SELECT rules.log_command(scheduler, id, id, id)
		FROM (VALUES ('flux', 'ƒ2Xq'), ('flux', '1; id'), ('kubernetes', '--all'), ('user', 'ann@h')) job (scheduler, id)`,
		"flux job attach f2Xq", "flux job attach NAME", "kubectl logs --all-containers -n NAME NAME", "NULL")
	s.Expect(`SELECT rules.unset('{"RAY_A": "", "RAY_$(id)": ""}', '^RAY_')`, "unset RAY_A")
	s.Expect("SELECT rules.fix_to_avoid(scheduler, 'a b') FROM unnest('{slurm,flux,container}'::text[]) scheduler",
		"sbatch --exclude=HOST ...", "flux batch --requires=-host:HOST ...", "Run it on a host other than HOST.")
}
