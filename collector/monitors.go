package collector

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/internal/text/optional"
)

// The values of schema.Process.Role.
const (
	roleMonitor   = "monitor"
	roleSlurmNode = "slurm_node"
)

const (
	// Opening the driver alone costs a process a few MiB on each GPU, as it does a monitoring daemon.
	// With no queue, up to this much memory is not use.
	maxIdleVRAM = 16 << 20

	firstUserID  = 1000 // lower ones belong to the system's own accounts
	commandBytes = 15   // the kernel cuts a process's name to this length
)

var monitorPattern = regexp.MustCompile(`^[\w*.:@+-]+(/[\w*.-]+)?$`)

func checkMonitors(monitors []string) error {
	for _, monitor := range monitors {
		if !monitorPattern.MatchString(monitor) {
			return fmt.Errorf("the monitor %.60q must be a command such as rdcd, or a pod such as NAMESPACE/NAME-*",
				monitor)
		}
	}
	return nil
}

// isMonitor reports whether the site's settings name a process. Anyone can choose a command's name, so that counts
// only for the system's accounts and services, and never in a pod.
func (p *processSource) isMonitor(t *tracked) bool {
	matches := func(pattern, name string) bool {
		matched, _ := path.Match(pattern, name) // checkMonitors has refused malformed patterns
		return matched
	}
	pod, isNamed := p.kube.names[t.podUID]
	isOfSystem := t.isService || (t.UID != nil && *t.UID < firstUserID)

	return slices.ContainsFunc(p.Monitors, func(monitor string) bool {
		if strings.Contains(monitor, "/") {
			// The kubelet can forget a pod before its processes end.
			wasNamed := t.podUID != "" && optional.OrZero(t.Role) == roleMonitor
			return wasNamed || (isNamed && matches(monitor, pod.Namespace+"/"+pod.Pod))
		}
		if len(monitor) > commandBytes && !strings.Contains(monitor[:commandBytes], "*") {
			monitor = monitor[:commandBytes]
		}
		return t.podUID == "" && isOfSystem && matches(monitor, *t.Command)
	})
}

// inSystemService reports whether a process's cgroup is that of a service that only root can start.
func inSystemService(cgroups []string) bool {
	return slices.ContainsFunc(cgroups, func(cgroup string) bool {
		dir, unit := path.Split(cgroup)
		return strings.TrimLeft(dir, "/.") == "system.slice/" && strings.HasSuffix(unit, ".service")
	})
}
