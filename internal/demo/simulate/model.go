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
	MI210     = Model{"AMD Instinct MI210", 0x740f, 90010, 104, 1, 64 << 30, 300, 1, 2, 92}
	MI250X    = Model{"AMD Instinct MI250X", 0x7408, 90010, 110, 1, 64 << 30, 280, 1, 1, 92}
	MI300X    = Model{"AMD Instinct MI300X", 0x74a1, 90402, 304, 8, 192 << 30, 750, 1, 1, 177}
	MI300XCPX = Model{"AMD Instinct MI300X", 0x74a1, 90402, 304, 8, 192 << 30, 750, 8, 1, 177}
)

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
		h.Write(dir+"/properties", "cpu_cores_count %d\nsimd_count 0\nmem_banks_count 1\ncaches_count 0\nio_links_count 0\ncpu_core_id_base %d\n",
			coresPerSocket, socket*128)
		h.Write(dir+"/gpu_id", "0\n")
		h.Write(dir+"/mem_banks/0/properties", "heap_type 0\nsize_in_bytes %d\nflags 0\nwidth 72\nmem_clk_max 4800\n", int64(768)<<30)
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
	h.Write(dir+"/uevent", "DRIVER=amdgpu\nPCI_CLASS=120000\nPCI_ID=1002:%04X\nPCI_SLOT_NAME=0000:%02x:00.0\n", m.DeviceID, pciBus(card))
	h.Write(dir+"/device", "%#04x\n", m.DeviceID)
	h.Write(dir+"/product_name", "%s\n", m.Product)
	h.Write(dir+"/numa_node", "%d\n", card*sockets/cards)
	h.Write(dir+"/vbios_version", "113-SIMULATED-%X\n", m.DeviceID)
	h.Write(dir+"/ras/umc_err_count", "ue: 0\nce: 0\n")
	if m.Dies > 1 {
		h.Write(dir+"/current_compute_partition", "%s\n", map[int]string{1: "SPX", 2: "DPX", 4: "QPX", 8: "CPX"}[m.Partitions])
		h.Write(dir+"/current_memory_partition", "NPS1\n")
	}
	h.SetLoad(card, 0, 0)
}

func (h *Host) installNode(card, partition int) {
	m := h.Model
	gpu, hive := card*m.Partitions+partition, card*m.Hives/cards
	dir := fmt.Sprint(nodesDir, "/", sockets+gpu)
	links := []string{fmt.Sprintf("type 2\nnode_to %d\nweight 20\nmax_bandwidth 64000\n", card*sockets/cards)}
	for peer := range cards {
		// A real partition is linked to every other; the first of each card is enough here.
		if peer != card && peer*m.Hives/cards == hive {
			links = append(links, fmt.Sprintf("type 11\nnode_to %d\nweight 15\nmax_bandwidth 50000\n", sockets+peer*m.Partitions))
		}
	}
	for i, link := range links {
		h.Write(fmt.Sprint(dir, "/io_links/", i, "/properties"), "node_from %d\nflags 1\n%s", sockets+gpu, link)
	}
	h.Write(dir+"/gpu_id", "%d\n", 1000*m.Partitions+gpu)
	h.Write(dir+"/name", "ip discovery\n")
	h.Write(dir+"/mem_banks/0/properties", "heap_type 1\nsize_in_bytes %d\nflags 0\nwidth 4096\nmem_clk_max 1600\n", m.VRAM/int64(m.Partitions))
	h.Write(dir+"/properties", `cpu_cores_count 0
simd_count %d
mem_banks_count 1
caches_count 0
io_links_count %d
max_waves_per_simd 8
lds_size_in_kb 64
wave_front_size 64
array_count %d
simd_arrays_per_engine 1
simd_per_cu 4
gfx_target_version %d
vendor_id 4098
device_id %d
location_id %d
domain 0
drm_render_minor %d
hive_id %d
fw_version %d
sdma_fw_version 9
capability 746037888
unique_id %d
num_xcc %d
`, 4*m.CUs/m.Partitions, len(links), max(4*m.Dies, 8)/m.Partitions, m.GFX, m.DeviceID, pciBus(card)<<8|partition, 128+gpu,
		hash(hive, "hive", h.Name), m.Firmware, hash(card, "card", h.Name), m.Dies/m.Partitions)
}

// SetLoad sets what a card's sensors read.
func (h *Host) SetLoad(card, busyPercent int, vramBytes int64) {
	const driverVRAM = 11 << 20
	h.Write(CardDir(card)+"/gpu_busy_percent", "%d\n", busyPercent)
	h.Write(CardDir(card)+"/mem_info_vram_used", "%d\n", driverVRAM+vramBytes)
	h.Write(CardDir(card)+"/hwmon/hwmon0/power1_average", "%d\n", h.Model.Watts*(20+busyPercent*8/10)*10_000)
}
