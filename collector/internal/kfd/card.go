package kfd

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
	"github.com/gpuledger/gpuledger/internal/text/amdname"
	"github.com/gpuledger/gpuledger/internal/text/optional"
	"github.com/gpuledger/gpuledger/schema"
)

// addCards describes the PCI device of each GPU node, and the AMD GPUs that KFD does not list.
func (root FS) addCards(s *Snapshot) {
	dirs := root.gpusOnBus()
	for i := range s.Agents {
		agent := &s.Agents[i]
		if isSet(agent.SIMDCount) && agent.LocationID != nil && dirs[cardOf(agent)] == "" {
			if dir, found := root.cardDir(agent); found {
				dirs[cardOf(agent)] = dir
			}
		}
	}

	for _, slot := range slices.Sorted(maps.Keys(dirs)) {
		var domain, bus, device uint32
		if _, err := fmt.Sscanf(slot, "%x:%x:%x.0", &domain, &bus, &device); err != nil {
			continue // another function of the card
		}
		card := readCard(dirs[slot])
		card.Domain = domain
		card.LocationID = bus<<8 | device<<3
		s.Topology.Cards = append(s.Topology.Cards, card)
		s.CardDirs = append(s.CardDirs, dirs[slot])

		for i := range s.Agents {
			agent := &s.Agents[i]
			if agent.Type == "GPU" && agent.LocationID != nil && cardOf(agent) == slot {
				agent.ProductName = card.ProductName
			}
		}
	}
}

// cardDir finds a GPU node's card by its PCI address, or else by its render node.
func (root FS) cardDir(agent *schema.Agent) (dir string, found bool) {
	for _, dir := range []string{
		root.path("sys/bus/pci/devices/%s", cardOf(agent)),
		root.path("sys/class/drm/renderD%d/device", optional.OrZero(agent.DRMRenderMinor)),
	} {
		if _, err := os.Stat(dir); err == nil {
			return dir, true
		}
	}
	return "", false
}

// cardOf is the PCI address of a GPU node's card.
func cardOf(agent *schema.Agent) string {
	return amdname.PCIAddress(optional.OrZero(agent.Domain), *agent.LocationID&^7)
}

// gpusOnBus maps the addresses of AMD's display and accelerator devices to their directories.
func (root FS) gpusOnBus() map[string]string {
	const displayClass, acceleratorClass = 0x03, 0x12
	dirs := map[string]string{}
	for _, pattern := range []string{"sys/class/drm/*/device", "sys/bus/pci/devices/*"} {
		for _, dir := range sysfile.Glob(string(root), pattern) {
			event, _ := sysfile.Read(dir + "/uevent")
			var class int
			_, _ = fmt.Sscanf(sysfile.Field(event, "PCI_CLASS="), "%x", &class)
			isAMD := strings.HasPrefix(sysfile.Field(event, "PCI_ID="), "1002:")
			isGPU := class>>16 == displayClass || class>>16 == acceleratorClass
			if isAMD && isGPU {
				dirs[sysfile.Field(event, "PCI_SLOT_NAME=")] = dir
			}
		}
	}
	return dirs
}

func readCard(dir string) schema.Card {
	text := func(name string) *string {
		if value := sysfile.Text(dir + "/" + name); value != nil && *value != "" {
			return value
		}
		return nil
	}
	card := schema.Card{
		ProductName:      text("product_name"),
		VBIOSVersion:     text("vbios_version"),
		ComputePartition: text("current_compute_partition"),
		MemoryPartition:  text("current_memory_partition"),
	}
	if id := sysfile.Number(dir + "/device"); id != nil {
		card.DeviceID = new(uint32(*id))
	}
	if node := sysfile.Number(dir + "/numa_node"); node != nil && *node >= 0 {
		card.NUMANode = new(int32(*node))
	}
	event, _ := sysfile.Read(dir + "/uevent")
	if driver := sysfile.Field(event, "DRIVER="); driver != "" {
		card.Driver = &driver
	}
	return card
}

// RenderMinor returns the render node of the device at a path under sys/.
func (root FS) RenderMinor(device string) (minor uint32, found bool) {
	minors, _ := sysfile.Numbered(root.path("sys/%s/drm", device), "renderD")
	if len(minors) == 0 {
		return 0, false
	}
	return uint32(minors[0]), true
}
