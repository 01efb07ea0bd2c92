package check

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gpuledger/gpuledger/internal/text/amdname"
	"github.com/gpuledger/gpuledger/internal/text/hostlist"
	"github.com/gpuledger/gpuledger/internal/text/optional"
	"github.com/gpuledger/gpuledger/schema"
)

const reportIt = "send this line and the file of `gpuledger capture` with a bug report"

// deviceVariable matches the variables that would have a tool hide or rename GPUs.
var deviceVariable = regexp.MustCompile(`^(\w+_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|HSA_OVERRIDE_\w+|HSA_CU_MASK)=`)

// ask runs a tool, and adds a line only if it gives no answer.
func (r *Report) ask(ctx context.Context, program string, args ...string) (output string, isAnswered bool) {
	path, err := exec.LookPath(program)
	if err != nil {
		path, err = exec.LookPath(filepath.Join("/opt/rocm/bin", program))
	}
	if err != nil {
		r.skip(program, "it is not installed")
		return "", false
	}

	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), deviceVariable.MatchString)
	cmd.WaitDelay = time.Second
	text, err := cmd.CombinedOutput()
	if err != nil {
		r.warn(program, fmt.Sprintf("it failed: %v: %s", err, text[max(0, len(text)-200):]),
			"run it by hand; until it works, nothing is compared with it")
	}
	return string(text), err == nil
}

// compare takes two lists of GPUs, each in its numbering's order.
func (r *Report) compare(program, what string, ours, theirs []string, mend string) {
	if len(theirs) == 0 {
		r.warn(program, "no GPU was found in its answer", "run it by hand; if it lists GPUs, "+reportIt)
		return
	}
	for i := range min(len(ours), len(theirs)) {
		if ours[i] != theirs[i] {
			r.fail(program, fmt.Sprintf("its GPU %d is %s, and ours is %s", i, theirs[i], ours[i]), mend)
			return
		}
	}
	if len(ours) != len(theirs) {
		r.fail(program, fmt.Sprintf("it has %d GPUs, and we have %d", len(theirs), len(ours)), mend)
		return
	}
	r.pass(program, "it agrees on the order and the %s of %d GPUs", what, len(ours))
}

var rocminfoAgent = regexp.MustCompile(`(?ms)^  Name: +(\S+).*?^  Uuid: +(GPU-\w+).*?^  Compute Unit: +(\d+)`)

func (r *Report) rocminfo(ctx context.Context, gpus []schema.Agent) {
	output, isAnswered := r.ask(ctx, "rocminfo")
	if !isAnswered {
		return
	}

	const format = "%s %s with %v compute units"
	var ours, theirs []string
	for agent := range strings.SplitSeq(output, "\nAgent ") {
		if field := rocminfoAgent.FindStringSubmatch(agent); field != nil {
			theirs = append(theirs, fmt.Sprintf(format, field[1], field[2], field[3]))
		}
	}
	for _, gpu := range gpus {
		uuid := "GPU-XX"
		if id := optional.OrZero(gpu.UniqueID); id != 0 {
			uuid = fmt.Sprintf("GPU-%016x", id)
		}
		ours = append(ours, fmt.Sprintf(format, optional.OrZero(gpu.Name), uuid, optional.OrZero(gpu.CUCount)))
	}
	r.compare("rocminfo", "targets, UUIDs and compute units", ours, theirs, reportIt)
}

var smiAddress = regexp.MustCompile(`(?mi)^\s*BDF: *(\S+)`)

func (r *Report) amdSMI(ctx context.Context, gpus []schema.Agent) {
	output, isAnswered := r.ask(ctx, "amd-smi", "list")
	if !isAnswered {
		return
	}

	// Releases differ in whether a partition's address has a function of its own.
	var ours, theirs []string
	for _, field := range smiAddress.FindAllStringSubmatch(output, -1) {
		card, _, _ := strings.Cut(strings.ToLower(field[1]), ".")
		theirs = append(theirs, card+".0")
	}
	for _, gpu := range inPCIOrder(gpus) {
		ours = append(ours, amdname.PCIAddress(optional.OrZero(gpu.Domain), optional.OrZero(gpu.LocationID)&^7))
	}
	r.compare("amd-smi", "cards", ours, theirs, reportIt)
}

var slurmdFiles = regexp.MustCompile(`Gres Name=gpu .*?File=(\S+)`)

func (r *Report) slurmd(ctx context.Context, topology schema.Topology, gpus []schema.Agent) {
	output, isAnswered := r.ask(ctx, "slurmd", "-G")
	if !isAnswered {
		return
	}

	var ours, theirs []string
	for _, field := range slurmdFiles.FindAllStringSubmatch(output, -1) {
		files, _ := hostlist.Expand(field[1]) // Slurm wrote the list
		for _, file := range files {
			if name := renderNodeOf(file); !slices.Contains(theirs, name) { // a GPU may have several files
				theirs = append(theirs, name)
			}
		}
	}
	for _, minor := range gresOrder(topology, gpus) {
		ours = append(ours, fmt.Sprint("renderD", minor))
	}
	r.compare("slurmd", "render nodes", ours, theirs,
		"give the collector the gres.conf and the NodeName that slurmd uses, with gres-conf and GPULEDGER_HOST")
}

// renderNodeOf follows a link, or a card's device, to its render node. Any other file keeps its name.
func renderNodeOf(file string) string {
	if target, err := os.Readlink(file); err == nil {
		file = target
	}
	name := filepath.Base(file)
	if found, _ := filepath.Glob(filepath.Join("/sys/class/drm", name, "device/drm/renderD*")); len(found) > 0 {
		return filepath.Base(found[0])
	}
	return name
}

func inPCIOrder(gpus []schema.Agent) []schema.Agent {
	return slices.SortedStableFunc(slices.Values(gpus), func(a, b schema.Agent) int {
		byDomain := cmp.Compare(optional.OrZero(a.Domain), optional.OrZero(b.Domain))
		return cmp.Or(byDomain, cmp.Compare(optional.OrZero(a.LocationID), optional.OrZero(b.LocationID)))
	})
}

// gresOrder lists render minors as gpu_nodes.gres_index orders them. A node has no database to ask, so a test
// holds this to the SQL.
func gresOrder(topology schema.Topology, gpus []schema.Agent) (minors []int32) {
	isDetected := optional.OrZero(topology.GresAutoDetect) == "rsmi"
	if !isDetected && topology.GresMinors != nil {
		return topology.GresMinors
	}

	for _, gpu := range inPCIOrder(gpus) {
		minor := int32(optional.OrZero(gpu.DRMRenderMinor))
		if topology.GresMinors == nil || slices.Contains(topology.GresMinors, minor) {
			minors = append(minors, minor)
		}
	}
	if !isDetected {
		slices.Sort(minors)
	}
	return minors
}
