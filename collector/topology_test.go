package collector_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
)

// recordedAgents is what the real HSA runtime reported for each GPU of three captures, after a line of column names.
func recordedAgents(t *testing.T) []string {
	text, err := os.ReadFile("testdata/agents.txt")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func TestCaptures(t *testing.T) {
	s := newStack(t)
	var hosts []*simulate.Host
	for _, machine := range []string{"mi210", "mi300x-cpx", "mi308x", "phoenix", "vega"} {
		h := s.Capture(machine)
		h.Start(simulate.Process{})
		hosts = append(hosts, h)
	}
	s.Collect(hosts...)
	s.Expect(`SELECT host, count(*), count(*) FILTER (WHERE type = 'GPU'), sum(cu_count) FILTER (WHERE type = 'GPU'), max(gfx_target_version),
			to_hex(max(device_id)), count(DISTINCT nullif(unique_id, 0)), count(DISTINCT nullif(hive_id, 0)), count(model_name)
		FROM agents GROUP BY 1 ORDER BY 1`,
		"mi210|10|8|832|90010|740f|8|2|0", "mi300x-cpx|65|63|2394|90402|74a1|8|1|0",
		"mi308x|34|32|640|90402|74a2|8|1|34",
		"phoenix|2|1|12|110003|15bf|0|0|2", "vega|3|2|128|NULL|6860|2|0|3")
	// For each array, the entries that are present and those that the properties declare.
	s.Expect(`SELECT host,
			(SELECT count(*) FROM agent_mem_banks WHERE host = a.host), sum(mem_banks_count),
			(SELECT count(*) FROM agent_caches WHERE host = a.host), sum(caches_count),
			(SELECT count(*) FROM agent_links WHERE host = a.host AND kind = 'io'), sum(io_links_count),
			(SELECT count(*) FROM agent_links WHERE host = a.host AND kind = 'p2p'), sum(p2p_links_count)
		FROM agents a GROUP BY 1 ORDER BY 1`,
		"mi210|0|10|0|1736|42|42|48|48", "mi300x-cpx|0|65|0|5040|4034|4034|0|126",
		"mi308x|34|34|1472|1472|1058|1058|64|64",
		"phoenix|2|2|27|27|2|2|0|0", "vega|3|3|192|192|3|3|0|NULL")
	s.Expect("SELECT host, model, count(*), min(partitions), max(partitions) "+
		"FROM gpus WHERE host LIKE 'mi%' GROUP BY 1, 2 ORDER BY 1",
		"mi210|MI210|8|1|1", "mi300x-cpx|MI300X|8|7|8", "mi308x|MI308X|8|4|4")
	s.Expect("SELECT pci_address, vbios_version, uuid, numa_node, product_name "+
		"FROM agents WHERE host = 'phoenix' AND type = 'GPU'",
		"0000:64:00.0|113-PHXGENERIC-001|GPU-XX|0|NULL")
	s.Expect("SELECT host, busy_percent, vram_bytes, power_watts FROM gpu_samples", "phoenix|0|1272893440|3")
	s.Expect("SELECT host, count(vram_bytes) FROM node_samples GROUP BY 1 ORDER BY 1",
		"mi300x-cpx|63", "mi308x|32", "phoenix|1", "vega|2")
	// The capture has no processes, though the driver repeats 2.7 GiB for each of a card's four partitions.
	s.Expect("SELECT max(vram_bytes) FROM node_samples WHERE host = 'mi308x'", "0")
	s.Expect("SELECT host, source, error FROM source_failures")

	recorded := recordedAgents(t)
	s.Expect("SELECT "+strings.ReplaceAll(recorded[0], "|", ", ")+
		" FROM agents JOIN process_visibility USING (host, node_id) WHERE host LIKE 'mi%' ORDER BY 1, 2",
		recorded[1:]...)
}

func TestAgentsHaveTheSDKsFieldsAndTheCards(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI300XCPX)
	h.Write("proc/cpuinfo", "cpu family\t: 25\nmodel name\t: First\napicid\t\t: 0\n\ncpu family\t: 26\n"+
		"model name\t: Second\napicid\t\t: 128\n\n")
	edit(s, h, nodes+"65/properties", "fw_version 177", fmt.Sprint("fw_version ", 1<<10+177))
	s.Collect(h)
	s.Expect(`SELECT node_id, logical_node_type_id, type, name, vendor_name, product_name, family_id, cu_count, cu_per_engine, num_xcc,
			fw_version, workgroup_max_dim, grid_max_dim FROM agents WHERE node_id IN (1, 65) ORDER BY 1`,
		"1|1|CPU|Second|CPU|Second|26|64|NULL|1|NULL|{0,0,0}|{0,0,0}",
		"65|63|GPU|gfx942|AMD|AMD Instinct MI300X|NULL|38|9|1|177|{1024,1024,1024}|{2147483647,65535,65535}")
	s.Expect("SELECT pci_address, compute_partition, memory_partition, numa_node, vbios_version, driver_version "+
		"FROM agents WHERE node_id = 65",
		"0000:e5:00.0|CPX|NPS1|1|113-SIMULATED-74A1|6.10.5")
	s.Expect(`SELECT field FROM unnest('{size,id,type,cpu_cores_count,simd_count,mem_banks_count,caches_count,io_links_count,cpu_core_id_base,
			simd_id_base,max_waves_per_simd,lds_size_in_kb,gds_size_in_kb,num_gws,wave_front_size,num_xcc,cu_count,array_count,num_shader_banks,
			simd_arrays_per_engine,cu_per_simd_array,simd_per_cu,max_slots_scratch_cu,gfx_target_version,vendor_id,device_id,location_id,domain,
			drm_render_minor,num_sdma_engines,num_sdma_xgmi_engines,num_sdma_queues_per_engine,num_cp_queues,max_engine_clk_ccompute,
			max_engine_clk_fcompute,sdma_fw_version,fw_version,capability,cu_per_engine,max_waves_per_cu,family_id,workgroup_max_size,
			grid_max_size,local_mem_size,hive_id,gpu_id,workgroup_max_dim,grid_max_dim,mem_banks,caches,io_links,name,vendor_name,product_name,
			model_name,node_id,logical_node_id,logical_node_type_id,runtime_visibility,uuid}'::text[]) field
		EXCEPT SELECT attname FROM pg_attribute WHERE attrelid = 'agents'::regclass`)
}

func TestDamagedTopology(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	h.Start(simulate.Process{Accessible: []int{0, 2, 4}, Uses: []int{4}})
	h.Remove(nodes + "3")
	h.Write(nodes+"5/properties", "")
	edit(s, h, nodes+"4/properties", "lds_size_in_kb 64\n",
		"from_the_future 7\n\nnum_gws many\nlds_size_in_kb 4294967296\nthree words 3\n")
	edit(s, h, nodes+"6/properties", "simd_per_cu 4", "simd_per_cu 0")
	for _, name := range []string{
		nodes + "7/gpu_id", nodes + "7/name", nodes + "7/mem_banks", nodes + "7/io_links/0/properties",
		simulate.CardDir(5),
	} {
		h.Remove(name)
	}
	s.Collect(h)
	s.Expect(`SELECT node_id, logical_node_id, lds_size_in_kb, num_gws, cu_count, gpu_id, model_name, product_name, cardinality(mem_banks), cardinality(io_links)
		FROM agents WHERE node_id BETWEEN 2 AND 7 ORDER BY 1`,
		"2|2|64|NULL|104|1000|ip discovery|AMD Instinct MI210|1|4",
		"4|3|NULL|NULL|104|1002|ip discovery|AMD Instinct MI210|1|4",
		"6|4|64|NULL|0|1004|ip discovery|AMD Instinct MI210|1|4",
		"7|5|64|NULL|104|NULL|NULL|NULL|NULL|3")
	s.Expect("SELECT source, error LIKE 'nodes [5] are left out: %', is_open FROM source_failures", "topology|t|t")
	s.Expect("SELECT node_id, hip_index, used FROM process_visibility WHERE accessible ORDER BY 1",
		"2|0|f", "4|1|f", "6|2|t")
}

func TestRepartitionInMidRead(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI300X)
	path, driver := pipe(s, h, nodes+"5/name"), *h
	var repartition sync.WaitGroup
	repartition.Go(func() {
		// The call returns when the collector has come this far
		if writer, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			driver.Install(simulate.MI300XCPX)
			_ = writer.Close()
		}
	})
	s.Collect(h)
	repartition.Wait()
	s.Must(driver.Err)
	s.Expect("SELECT cu_count, count(*) FROM agent_history WHERE type = 'GPU' GROUP BY 1", "38|64")
}

func TestHardwareChanges(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI300X)
	const state = "SELECT gpu_nodes, failing_sources FROM hosts"
	w := watch(s, h)
	first := h.Start(simulate.Process{Job: "1", Uses: []int{7}})
	s.Eventually("SELECT used FROM processes", "{9}")
	h.End(first.PID)

	h.Move("sys/class/kfd", "unloaded")
	s.Eventually(state, "0|{topology}")
	h.Move("unloaded", "sys/class/kfd")
	s.Eventually(state, "8|{}")

	divided := s.Host("node", simulate.MI300XCPX)
	h.Move("sys/class/kfd", "unloaded")
	s.Eventually(state, "0|{topology}")
	s.Must(os.Rename(divided.Root+"/sys/class/kfd", h.Root+"/sys/class/kfd"))
	h.GPUs = divided.GPUs
	s.Eventually(state, "64|{}")
	h.Start(simulate.Process{Job: "2", Uses: []int{63}})
	s.Eventually("SELECT job_id, count(*), max(node_id) FILTER (WHERE used) "+
		"FROM process_visibility GROUP BY 1 ORDER BY 1", "1|8|9", "2|64|65")
	w.stop()
	s.Wait()
	s.Expect("SELECT count(*), valid_to IS NULL FROM agent_history GROUP BY valid_from, valid_to ORDER BY valid_from",
		"10|f", "10|f", "66|t")
	s.Expect("SELECT count(DISTINCT topology_key) FROM agent_history", "2")
	s.Expect("SELECT count(ended_at) "+
		"FROM source_failures WHERE error = '/sys/class/kfd not found: is the amdgpu driver loaded?'", "2")
}

func TestProcessOutlastsAnUnreadableNode(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	h.Start(simulate.Process{Uses: []int{1}})
	h.Move(nodes+"3/properties", "properties")
	watch(s, h)
	s.Eventually("SELECT accessible, used FROM processes", "NULL|NULL")
	h.Move("properties", nodes+"3/properties")
	s.Eventually("SELECT cardinality(accessible), used FROM processes", "8|{3}")
}

func TestHungReadsStopNothingElse(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	stuck := h.Start(simulate.Process{Job: "1"})
	releases := []func(){
		hang(s, h, procFile(stuck.PID, "environ")),
		hang(s, h, simulate.CardDir(0)+"/gpu_busy_percent"),
	}
	w := watch(s, h)
	s.Eventually(failing, "{processes,samples}")
	releases = append(releases, hang(s, h, "sys/class/kfd/kfd/topology/generation_id"))
	s.Eventually(failing, "{processes,samples,topology}")
	h.Start(simulate.Process{Job: "2", Uses: []int{1}})
	s.Eventually("SELECT job_id, used FROM processes", "2|{3}")
	s.Expect("SELECT DISTINCT error LIKE '%the read hangs' FROM source_failures", "t")

	h.SetLoad(1, 50, 0)
	w.await(10)
	for _, release := range releases {
		release()
	}
	s.Eventually(failing, "{}")
	s.Eventually("SELECT job_id FROM processes ORDER BY 1", "1", "2")
	w.stop()
	s.Wait()
	s.Expect(`SELECT bool_or(hung.busy_percent IS NULL AND other.busy_percent = 50)
		FROM gpu_samples hung JOIN gpu_samples other USING (sampled_at)
		WHERE hung.pci_address = '0000:05:00.0' AND other.pci_address = '0000:25:00.0'`, "t")
}
