package collector_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
)

const firstCard = " WHERE pci_address = '0000:05:00.0'"

func TestGPUMetricsReplaceTheOlderFiles(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI300XCPX)
	m := simulate.Metrics{
		Celsius: 88, Watts: 700, Busy: 25, MHz: 1800, Lanes: 16, Joules: 1000, Cycles: 1000,
		PartitionBusy: []int{100, 0, 0, 0, 0, 0, 0, 100},
	}
	h.SetMetrics(simulate.CardDir(0), m)
	pipe(s, h, simulate.CardDir(0)+"/gpu_busy_percent") // a read of this would hang
	h.Write(simulate.CardDir(1)+"/gpu_metrics", "%s", "\x78\x00\x01\x63 of a version that is yet to come")
	h.SetLoad(1, 50, 0)

	w := watch(s, h)
	w.await(1)
	m.Joules, m.Cycles, m.ByHeat, m.ByPower = 1300, 1100, 40, 10
	h.SetMetrics(simulate.CardDir(0), m)
	w.await(21)
	w.stop()
	s.Wait()

	s.Expect("SELECT DISTINCT busy_percent, power_watts, hotspot_celsius, memory_celsius, clock_mhz, memory_clock_mhz "+
		"FROM gpu_samples WHERE pci_address < '0000:26' ORDER BY 1",
		"25|700|88|78|1800|NULL", "50|450|NULL|NULL|NULL|NULL")
	s.Expect("SELECT energy_joules, heat_throttled_percent, power_throttled_percent FROM gpu_samples"+firstCard+
		" AND energy_joules IS NOT NULL", "300|40|10")
	s.Expect("SELECT DISTINCT node_id, busy_percent FROM node_samples WHERE node_id IN (2, 3, 9, 10) ORDER BY 1",
		"2|100", "3|0", "9|100", "10|NULL")
	s.Expect("SELECT sum(xgmi_read_kb) FROM gpu_traffic", "2100")
	s.Expect("SELECT bus, up, down FROM gpu_links", "xgmi|7|0")
	s.Expect("SELECT error FROM source_failures")
}

func TestEachPartitionHasAFileOfItsOwn(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI300XCPX)
	h.SetMetrics(simulate.CardDir(0), simulate.Metrics{})
	for part := range 8 {
		file := slices.Repeat([]byte{0xff}, 488)
		copy(file, "\xe8\x01\x01\x00")
		copy(file[48:], []byte{byte(10 * part), 0, 0, 0})
		h.Write(fmt.Sprintf("sys/class/drm/renderD%d/device/xcp/xcp_metrics", 128+part), "%s", file)
	}
	s.Collect(h)
	s.Expect("SELECT partition_busy_percent FROM gpu_samples"+firstCard, "{0,10,20,30,40,50,60,70}")
}

func TestLinks(t *testing.T) {
	s := newStack(t)
	set := func(h *simulate.Host, change func(card int, m *simulate.Metrics)) {
		for card := range 8 {
			m := simulate.Metrics{Busy: 90, Lanes: 16}
			change(card, &m)
			h.SetMetrics(simulate.CardDir(card), m)
		}
		s.Collect(h)
	}
	hosts := map[string]*simulate.Host{}
	for name, change := range map[string]func(int, *simulate.Metrics){
		"down":       func(card int, m *simulate.Metrics) { m.LinksDown = card / 7 },
		"narrow":     func(card int, m *simulate.Metrics) { m.Lanes -= card / 7 * 8 },
		"idle":       func(card int, m *simulate.Metrics) { m.Lanes, m.Busy = 16-card/7*15, 90-card/7*90 },
		"wired-so":   func(_ int, m *simulate.Metrics) { m.LinksDown, m.Lanes = 1, 8 },
		"all-narrow": func(_ int, m *simulate.Metrics) { m.Lanes = 8 },
	} {
		hosts[name] = s.Host(name, simulate.MI300X)
		set(hosts[name], change)
	}
	const degraded = "SELECT host, evidence FROM host_findings WHERE code = 'LINK_DEGRADED' ORDER BY host"
	const narrow = "narrow|The card at 0000:e5:00.0 has a PCIe link of 8 lanes while busy, where 16 were seen."
	s.Expect(degraded, "down|The card at 0000:e5:00.0 has 1 of 7 xGMI links down.", narrow)

	// An idle card tells nothing of its PCIe link, so that finding stands.
	set(hosts["down"], func(int, *simulate.Metrics) {})
	set(hosts["narrow"], func(_ int, m *simulate.Metrics) { m.Busy = 0 })
	s.Expect(degraded, narrow)
}

func TestAPageFaultFindsItsProcessAfterItsDeath(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	start := func(job string, gpu int) int32 {
		own := []int{gpu}
		return h.Start(simulate.Process{Job: job, Rank: 3, Granted: own, Accessible: own, Uses: own}).PID
	}
	pid := start("1", 1)
	start("2", 4)
	start("3", 5)
	w := watch(s, h)
	w.await(1)
	h.End(pid)
	w.await(1)

	h.Log(time.Now(), 1, simulate.PageFault(pid)...)
	h.Log(time.Now(), 5, simulate.PageFault(999)...) // of a process that lived for less than a scan
	h.Log(time.Now(), 7, simulate.PageFault(998)...)
	h.LogRecord(11, time.Now(), "amdgpu 0000:85:00.0: amdgpu: GPU reset begin!")
	w.await(3)
	w.stop()
	s.Wait()

	s.Expect("SELECT pci_address, event, job_id, process_key IS NULL FROM gpu_events ORDER BY pci_address",
		"0000:25:00.0|page_fault|1|f", "0000:a5:00.0|page_fault|3|t", "0000:e5:00.0|page_fault|NULL|t")
	s.Expect("SELECT job_id, code, basis, cause, split_part(evidence, ' had a', 1) FROM job_findings ORDER BY 1",
		fmt.Sprintf("1|GPU_PAGE_FAULT|observed|job|On node, process %d (rank 3)", pid),
		"3|GPU_PAGE_FAULT|inferred|job|On node, a process that no collector saw")
}

func TestTheLogIsReadOnFromWhereItWasLeft(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	h.LogReset(h.Epoch.Add(-time.Hour), 0)
	s.Collect(h)
	const events = "SELECT event, count, round(extract(epoch FROM now() - happened_at) / 3600) FROM gpu_events " +
		"ORDER BY happened_at, event"
	want := []string{"reset_began|NULL|1", "reset_succeeded|NULL|1"}
	s.Expect(events, want...)

	sent, err := s.NATS.SubscribeSync("gpuledger.v1.*.*.*.card_event")
	s.Must(err)
	s.Collect(h)
	if waiting, _, _ := sent.Pending(); waiting > 0 {
		t.Error("a restart sent events again")
	}

	h.Logged += 500
	h.LogRecord(6, time.Now(), "eth0: link up")
	s.Collect(h)
	want = append(want, "records_lost|500|0")
	s.Expect(events, want...)

	s.Must(os.RemoveAll(h.Root + "/spool"))
	s.Collect(h)
	s.Expect(events, want...)
}

func TestWithoutTheLogACollectorSaysWhatItLacks(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	h.Start(simulate.Process{Job: "1", Granted: []int{0}, Uses: []int{0}})
	h.Remove("dev/kmsg")
	h.Write("proc/self/stat", "")
	w := watch(s, h)
	s.Eventually("SELECT source, error LIKE '%without /dev/kmsg and CAP_SYSLOG%' FROM source_failures", "kernel_log|t")
	s.Eventually("SELECT kind, matters FROM job_gaps WHERE kind <> 'unwatched'", "log_unread|f")

	h.Write("dev/kmsg", "")
	w.await(1)
	s.Eventually(failing, "{}")
}

func TestRASIsReadWhenAJobStartsOrEnds(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	ras := simulate.CardDir(0) + "/ras/"
	h.Write(ras+"gpu_vram_bad_pages", "0x00000001 : 0x00001000 : R\n0x00000002 : 0x00001000 : P\n")
	const counts = "SELECT uncorrectable, retired_pages FROM gpu_errors" + firstCard + " ORDER BY seen_at"
	w := watch(s, h)
	w.await(11)

	// This error is older than the job that it is first read under.
	h.Write(ras+"umc_err_count", "ue: 1\nce: 0\n")
	age := -time.Since(h.Epoch)
	w.await(60)
	if read := s.Rows(counts); len(read) > 1 && w.scans() < 300 {
		t.Error("the counters were read between jobs, before that was due")
	}
	pid := h.Start(simulate.Process{Job: "1", Granted: []int{0}, Uses: []int{0}, Age: age}).PID
	w.await(22)
	s.Eventually(counts, "0|2", "1|2")
	s.Expect("SELECT code FROM job_findings WHERE code = 'HARDWARE_FAULT'")

	h.Write(ras+"umc_err_count", "ue: 2\nce: 0\n")
	h.End(pid)
	s.Eventually("SELECT job_id FROM job_findings WHERE code = 'HARDWARE_FAULT'", "1")
}

func TestWhatTheDriverGetsWrongOfMemoryAndClocks(t *testing.T) {
	s := newStack(t)
	apu, cloud := simulate.MI300X, simulate.MI300X
	apu.DeviceID = 0x74a0
	cloud.DeviceID, cloud.Product = 0x74b5, ""
	a, b := s.Host("apu", apu), s.Host("cloud", cloud)
	a.Write(simulate.CardDir(0)+"/mem_info_vram_used", "0\n")
	b.Write(simulate.CardDir(0)+"/mem_info_vram_used", "0\n")
	b.Start(simulate.Process{Maps: []string{"/venv/_rocm_sdk_core/lib/libamdhip64.so.7.15.26333-0000000"}})

	cpu := content(s, a, nodes+"0/properties")
	for _, mhz := range []int{3700, 1500} {
		a.Write(nodes+"0/properties", "%smax_engine_clk_ccompute %d\n", cpu, mhz)
		s.Collect(a, b)
	}
	s.Expect("SELECT DISTINCT host, model, s.vram_bytes FROM gpu_samples s JOIN gpus USING (host, pci_address)"+
		firstCard+" ORDER BY host", "apu|MI300A|NULL", "cloud|MI300X|0")
	s.Expect("SELECT count(DISTINCT topology_key) FROM gpu_samples WHERE host = 'apu'", "1")
	s.Expect("SELECT rocm_release FROM processes", "10.0")
}
