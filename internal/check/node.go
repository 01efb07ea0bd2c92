package check

import (
	"context"
	"debug/elf"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/text/amdname"
	"github.com/gpuledger/gpuledger/internal/text/optional"
	"github.com/gpuledger/gpuledger/schema"
)

// A Node is the settings of the machine's collector, as far as they are known without asking it.
type Node struct {
	collector.Config
	SpoolDirs    []string // where a running collector may keep its spool
	ProbeSocket  string
	ProbeLibrary string // empty if none is installed
	Connect      func(...nats.Option) (*nats.Conn, error)
}

// Node adds the lines of a GPU node.
func (r *Report) Node(ctx context.Context, n Node) {
	r.part = "node"
	if !exists(filepath.Join(n.Root, "proc/self")) {
		r.driver(n)
		state := r.trialScan(n)
		maps.DeleteFunc(state.Sources, func(name, _ string) bool { return name != "topology" })
		r.sources(state)
		r.skip("all else", "--root is a copy of a machine's files")
		return
	}

	state, findErr := findCollector(n.SpoolDirs)
	if state != nil {
		n.Cluster, n.Host = state.Cluster, state.Host
	}
	topology, gpus := r.driver(n)
	r.collector(n, state, findErr)
	r.nodeBroker(ctx, n)
	r.kubelet(n)
	r.probe(n, state != nil)
	if len(gpus) > 0 {
		r.rocminfo(ctx, gpus)
		r.amdSMI(ctx, gpus)
		r.slurmd(ctx, topology, gpus)
	}
}

func (r *Report) driver(n Node) (schema.Topology, []schema.Agent) {
	topology, agents, err := collector.Describe(n.Config)
	gpus := slices.DeleteFunc(agents, func(a schema.Agent) bool { return optional.OrZero(a.SIMDCount) == 0 })

	var unlisted []string
	for _, card := range topology.Cards {
		isOnCard := func(a schema.Agent) bool {
			return optional.OrZero(a.Domain) == card.Domain && optional.OrZero(a.LocationID)&^7 == card.LocationID
		}
		if !slices.ContainsFunc(gpus, isOnCard) {
			unlisted = append(unlisted, amdname.PCIAddress(card.Domain, card.LocationID))
		}
	}

	switch {
	case err != nil:
		r.fail("driver", err.Error(), "run this again when the GPUs are at rest")
	case len(gpus) == 0:
		r.fail("driver", fmt.Sprintf("it lists no GPU, and the PCI bus has %d of AMD's", len(topology.Cards)),
			"load amdgpu, and run this outside any job or container that hides GPUs")
	case len(unlisted) > 0:
		r.warn("driver", fmt.Sprintf("it lists %d GPUs, but not the cards %s", len(gpus), strings.Join(unlisted, ", ")),
			"unless those are for display or a virtual machine, see what `dmesg` says of them")
	default:
		r.pass("driver", "it lists %d GPUs of %s", len(gpus), optional.OrZero(gpus[0].Name))
	}
	return topology, gpus
}

func (r *Report) kubelet(n Node) {
	socket := filepath.Join(n.Root, n.KubeletSocket)
	if !exists(socket) && !exists(filepath.Join(n.Root, "var/log/pods")) {
		r.skip("kubelet", "this is no node of Kubernetes")
		return
	}
	conn, err := net.DialTimeout("unix", socket, 5*time.Second)
	if err != nil {
		r.fail("kubelet", err.Error(), "run this as root; if the kubelet has a --root-dir, set kubelet-socket")
		return
	}
	defer conn.Close()
	r.pass("kubelet", "it listens at %s", socket)
}

func (r *Report) probe(n Node, hasCollector bool) {
	if n.ProbeLibrary == "" {
		r.warn("probe library", "none is installed, so `gpuledger run` needs a C compiler, and no prolog can load it",
			"install the package, or run `gpuledger build-probe`")
	} else if err := checkLibrary(n.ProbeLibrary); err != nil {
		r.fail("probe library", err.Error(), "install it again, and let every user read it")
	} else {
		r.pass("probe library", "every user can read %s", n.ProbeLibrary)
	}

	if !hasCollector {
		r.skip("probe socket", "no collector is known to run")
	} else if err := checkOpenToAll(n.ProbeSocket, 0o002); err != nil {
		r.fail("probe socket", err.Error(),
			"give the collector and this the same probe-socket, in a directory of mode 755")
	} else {
		r.pass("probe socket", "every user can write to %s", n.ProbeSocket)
	}
}

func checkLibrary(path string) error {
	library, err := elf.Open(path)
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	defer library.Close()
	return checkOpenToAll(path, 0o004)
}

// checkOpenToAll fails unless other users have a permission on the file, and can reach it.
func checkOpenToAll(path string, permission fs.FileMode) error {
	path, err := filepath.Abs(path)
	for ; err == nil && path != "/"; path, permission = filepath.Dir(path), 0o001 {
		var info fs.FileInfo
		if info, err = os.Stat(path); err == nil && info.Mode()&permission == 0 {
			return fmt.Errorf("%s is closed to other users", path)
		}
	}
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
