package simulate

import (
	"fmt"
	"hash/fnv"
)

// A Model is a kind of two-socket node with eight cards. Its figures are those of the real parts.
type Model struct {
	Product    string
	DeviceID   int
	GFX        int // gfx_target_version
	CUs        int // of a card
	Dies       int // of a card
	VRAM       int64
	Watts      int
	Partitions int // of a card
	Hives      int
	Firmware   int
}

// The models of the simulated fleet.
var (
	MI210 = Model{
		Product: "AMD Instinct MI210", DeviceID: 0x740f, GFX: 90010, Firmware: 92,
		CUs: 104, Dies: 1, VRAM: 64 << 30, Watts: 300, Partitions: 1, Hives: 2,
	}
	MI250X = Model{
		Product: "AMD Instinct MI250X", DeviceID: 0x7408, GFX: 90010, Firmware: 92,
		CUs: 110, Dies: 1, VRAM: 64 << 30, Watts: 280, Partitions: 1, Hives: 1,
	}
	MI300X = Model{
		Product: "AMD Instinct MI300X", DeviceID: 0x74a1, GFX: 90402, Firmware: 177,
		CUs: 304, Dies: 8, VRAM: 192 << 30, Watts: 750, Partitions: 1, Hives: 1,
	}
	MI300XCPX = MI300X.partitioned(8)
)

func (m Model) partitioned(partitions int) Model {
	m.Partitions = partitions
	return m
}

var partitionModes = map[int]string{1: "SPX", 2: "DPX", 4: "QPX", 8: "CPX"}

const (
	cards          = 8
	sockets        = 2
	coresPerSocket = 64
	nodesDir       = "sys/class/kfd/kfd/topology/nodes"
)

func pciBus(card int) int { return 0x05 + card*0x20 }

// CardDir is the sysfs directory of a card of a host made by NewHost.
func CardDir(card int) string { return fmt.Sprintf("sys/bus/pci/devices/0000:%02x:00.0", pciBus(card)) }

func hash(parts ...any) uint64 {
	sum := fnv.New64a()
	fmt.Fprintln(sum, parts...)
	return sum.Sum64()
}

// Install writes a model's hardware over whatever the host had, as a repartition does.
func (h *Host) Install(m Model) {
	h.Model = m
	h.Remove(nodesDir)
	for socket := range sockets {
		dir := fmt.Sprint(nodesDir, "/", socket)
		h.writeProperties(dir, []property{
			{"cpu_cores_count", coresPerSocket},
			{"simd_count", 0},
			{"mem_banks_count", 1},
			{"caches_count", 0},
			{"io_links_count", 0},
			{"cpu_core_id_base", socket * 128},
		})
		h.Write(dir+"/gpu_id", "0\n")
		h.writeProperties(dir+"/mem_banks/0", []property{
			{"heap_type", 0},
			{"size_in_bytes", int64(768) << 30},
			{"flags", 0},
			{"width", 72},
			{"mem_clk_max", 4800},
		})
	}
	for card := range cards {
		h.installCard(card)
		for partition := range m.Partitions {
			h.installNode(card, partition)
		}
	}
	h.generation++
	h.Write("sys/class/kfd/kfd/topology/generation_id", "%d\n", h.generation)
	h.Write("sys/module/amdgpu/version", "6.10.5\n")
	h.findGPUs()
}

func (h *Host) installCard(card int) {
	m, dir := h.Model, CardDir(card)
	h.Write(dir+"/uevent", "DRIVER=amdgpu\nPCI_CLASS=120000\nPCI_ID=1002:%04X\nPCI_SLOT_NAME=0000:%02x:00.0\n",
		m.DeviceID, pciBus(card))
	h.Write(dir+"/device", "%#04x\n", m.DeviceID)
	h.Write(dir+"/product_name", "%s\n", m.Product)
	h.Write(dir+"/numa_node", "%d\n", card*sockets/cards)
	h.Write(dir+"/vbios_version", "113-SIMULATED-%X\n", m.DeviceID)
	h.Write(dir+"/ras/umc_err_count", "ue: 0\nce: 0\n")
	if m.Dies > 1 {
		h.Write(dir+"/current_compute_partition", "%s\n", partitionModes[m.Partitions])
		h.Write(dir+"/current_memory_partition", "NPS1\n")
	}
	h.SetLoad(card, 0, 0)
}

func (h *Host) installNode(card, partition int) {
	m := h.Model
	gpu := card*m.Partitions + partition
	hive := card * m.Hives / cards
	dir := fmt.Sprint(nodesDir, "/", sockets+gpu)

	links := []string{fmt.Sprintf("type 2\nnode_to %d\nweight 20\nmax_bandwidth 64000\n", card*sockets/cards)}
	for peer := range cards {
		// A real partition is linked to every other; the first of each card is enough here.
		if peer != card && peer*m.Hives/cards == hive {
			peerNode := sockets + peer*m.Partitions
			links = append(links, fmt.Sprintf("type 11\nnode_to %d\nweight 15\nmax_bandwidth 50000\n", peerNode))
		}
	}
	for i, link := range links {
		h.Write(fmt.Sprint(dir, "/io_links/", i, "/properties"), "node_from %d\nflags 1\n%s", sockets+gpu, link)
	}

	h.Write(dir+"/gpu_id", "%d\n", 1000*m.Partitions+gpu)
	h.Write(dir+"/name", "ip discovery\n")
	h.writeProperties(dir+"/mem_banks/0", []property{
		{"heap_type", 1},
		{"size_in_bytes", m.VRAM / int64(m.Partitions)},
		{"flags", 0},
		{"width", 4096},
		{"mem_clk_max", 1600},
	})
	h.writeProperties(dir, []property{
		{"cpu_cores_count", 0},
		{"simd_count", 4 * m.CUs / m.Partitions},
		{"mem_banks_count", 1},
		{"caches_count", 0},
		{"io_links_count", len(links)},
		{"max_waves_per_simd", 8},
		{"lds_size_in_kb", 64},
		{"wave_front_size", 64},
		{"array_count", max(4*m.Dies, 8) / m.Partitions},
		{"simd_arrays_per_engine", 1},
		{"simd_per_cu", 4},
		{"gfx_target_version", m.GFX},
		{"vendor_id", 4098},
		{"device_id", m.DeviceID},
		{"location_id", pciBus(card)<<8 | partition},
		{"domain", 0},
		{"drm_render_minor", 128 + gpu},
		{"hive_id", hash(hive, "hive", h.Name)},
		{"fw_version", m.Firmware},
		{"sdma_fw_version", 9},
		{"capability", 746037888},
		{"unique_id", hash(card, "card", h.Name)},
		{"num_xcc", m.Dies / m.Partitions},
	})
}

// A property is one line of a KFD properties file.
type property struct {
	name  string
	value any
}

func (h *Host) writeProperties(dir string, properties []property) {
	var text []byte
	for _, p := range properties {
		text = fmt.Appendln(text, p.name, p.value)
	}
	h.Write(dir+"/properties", "%s", text)
}

// SetLoad sets what a card's sensors read.
func (h *Host) SetLoad(card, busyPercent int, vramBytes int64) {
	const driverVRAM = 11 << 20
	h.Write(CardDir(card)+"/gpu_busy_percent", "%d\n", busyPercent)
	h.Write(CardDir(card)+"/mem_info_vram_used", "%d\n", driverVRAM+vramBytes)
	h.Write(CardDir(card)+"/hwmon/hwmon0/power1_average", "%d\n", h.Model.Watts*(20+busyPercent*8/10)*10_000)
}
