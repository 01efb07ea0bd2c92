package check

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gpuledger/gpuledger/collector"
)

// findCollector returns the state of one that runs, or nil. It fails if it found none and could not look everywhere.
func findCollector(spoolDirs []string) (*collector.State, error) {
	var failures []error
	for _, dir := range spoolDirs {
		states, err := collector.SavedStates(dir)
		failures = append(failures, err)
		for _, state := range states {
			name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", state.PID)) // a process that is gone has none
			if strings.HasPrefix(string(name), "gpuledger") {
				return &state, nil
			}
		}
	}
	return nil, errors.Join(failures...)
}

// collector asks the one that runs, since its rights and its cgroup are not those of this command.
func (r *Report) collector(n Node, state *collector.State, findErr error) {
	switch {
	case findErr != nil:
		r.warn("collector", "it is unknown whether one runs: "+findErr.Error(), "run this as root")
		r.sources(r.trialScan(n))
	case state == nil:
		r.fail("collector", "none runs, so the sources below were read with this command's own rights",
			"systemctl enable --now gpuledger-collect; or give this the collector's --data")
		r.sources(r.trialScan(n))
	default:
		r.pass("collector", "process %d reports as %s, in cluster %s", state.PID, state.Host, state.Cluster)
		r.rights(state.PID)
		r.cgroup(n, *state)
		r.sources(*state)
	}
}

func (r *Report) trialScan(n Node) collector.State {
	state, err := collector.TrialState(n.Config)
	if err != nil {
		r.fail("sources", err.Error(), "correct that setting")
	}
	return state
}

func (r *Report) sources(state collector.State) {
	for _, name := range slices.Sorted(maps.Keys(state.Sources)) {
		switch failure := state.Sources[name]; {
		case failure != "":
			r.fail("source "+name, failure, `see "When a read fails" in the manual's page on the collector`)
		case state.Agents > 0: // without GPUs most have nothing to read
			r.pass("source "+name, "no read failed")
		}
	}
}

// capabilities are those of the collector's systemd unit.
var capabilities = []struct {
	bit           int
	name, purpose string
}{
	{unix.CAP_DAC_READ_SEARCH, "CAP_DAC_READ_SEARCH", "other users' variables"},
	{unix.CAP_SYS_PTRACE, "CAP_SYS_PTRACE", "other users' variables"},
	{unix.CAP_SETUID, "CAP_SETUID", "jobs' GPU code"},
	{unix.CAP_SETGID, "CAP_SETGID", "jobs' GPU code"},
	{unix.CAP_SYSLOG, "CAP_SYSLOG", "the driver's faults and resets"},
}

var effectiveCapabilities = regexp.MustCompile(`CapEff:\s*([0-9a-f]+)`)

func (r *Report) rights(pid int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := effectiveCapabilities.FindSubmatch(status)
	if match == nil {
		r.skip("rights", "the collector's capabilities cannot be read")
		return
	}
	held, _ := strconv.ParseUint(string(match[1]), 16, 64) // the kernel writes 16 digits

	var missing, unseen []string
	for _, capability := range capabilities {
		if held&(1<<capability.bit) == 0 {
			missing = append(missing, capability.name)
			unseen = append(unseen, capability.purpose)
		}
	}
	if len(missing) > 0 {
		r.fail("rights", "the collector may be unable to read "+strings.Join(slices.Compact(unseen), ", or "),
			"give it "+strings.Join(missing, ", ")+", as the packaged unit does")
		return
	}
	r.pass("rights", "the collector has the %d capabilities that it needs", len(capabilities))
}

// cgroup relies on the driver, which lists every node and refuses to describe a GPU that the reader may not open.
func (r *Report) cgroup(n Node, state collector.State) {
	nodes, _ := os.ReadDir(filepath.Join(n.Root, "sys/class/kfd/kfd/topology/nodes"))
	switch {
	case len(nodes) == 0:
		r.skip("cgroup", "the driver has no nodes")
	case state.Agents < len(nodes):
		r.fail("cgroup",
			fmt.Sprintf("the collector can read only %d of the driver's %d nodes", state.Agents, len(nodes)),
			"let its device cgroup open the render nodes: DeviceAllow=char-226 rw, or a privileged pod")
	default:
		r.pass("cgroup", "the collector can read all %d of the driver's nodes", len(nodes))
	}
}
