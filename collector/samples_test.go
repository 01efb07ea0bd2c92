package collector_test

import (
	"fmt"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
)

func TestSamplesOfCardsAndProcesses(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI300XCPX)
	card := simulate.CardDir
	h.SetLoad(0, 50, 1<<30)
	h.Move(card(1)+"/hwmon/hwmon0/power1_average", card(1)+"/hwmon/hwmon0/power1_input")
	h.Write(card(2)+"/gpu_busy_percent", "N/A\n")
	h.Remove(card(2) + "/hwmon")
	h.SetLoad(3, 99, 0)
	h.Write(card(3)+"/power/runtime_status", "suspended\n")
	h.Write(nodes+"2/mem_banks/0/used_memory", "4096\n")
	pid := h.Start(simulate.Process{Job: "1", Rank: 4, Accessible: []int{0, 1, 2}, Uses: []int{0, 1}}).PID
	h.Use(pid, 1, 5<<30)
	h.Write(fmt.Sprint(clients, pid, "/stats_8001/evicted_ms"), "250\n")
	h.Remove(fmt.Sprint(clients, pid, "/stats_8000"))
	s.Collect(h)

	s.Expect("SELECT count(*) FROM gpu_samples", "8") // for each card, and not for each of its partitions
	s.Expect("SELECT pci_address, busy_percent, vram_bytes >> 20, power_watts FROM gpu_samples ORDER BY 1 LIMIT 4",
		"0000:05:00.0|50|1035|450", "0000:25:00.0|0|11|150", "0000:45:00.0|NULL|11|NULL", "0000:65:00.0|0|11|NULL")
	s.Expect("SELECT node_id, vram_bytes >> 30 FROM node_samples WHERE node_id < 5 ORDER BY 1", "2|1", "3|5", "4|0")
	s.Expect("SELECT job_id, rank, node_id, vram_bytes >> 30, evicted_ms FROM process_samples ORDER BY node_id",
		"1|4|2|1|NULL", "1|4|3|5|250")
	s.Expect("SELECT obj_description(view) LIKE '%belong to the card%' "+
		"FROM unnest('{gpu_samples,gpu_errors}'::regclass[]) view", "t", "t")
}

func TestSamplesGoOnBetweenJobs(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	ras := simulate.CardDir(0) + "/ras/"
	h.Write(ras+"gfx_err_count", "ue: 0\nce: 2\n")
	h.Write(ras+"features", "feature mask: 0x3fff\n")
	w := watch(s, h)
	const counts = "SELECT correctable, uncorrectable, new_correctable, new_uncorrectable " +
		"FROM gpu_errors WHERE pci_address = '0000:05:00.0' ORDER BY seen_at"
	want := []string{"2|0|NULL|NULL"}
	s.Eventually(counts, want...)
	h.Write(ras+"umc_err_count", "") // a block that cannot be read is no fall
	w.await(11)
	for _, step := range [][2]string{{"ue: 1\nce: 5\nde: 0\n", "7|1|5|1"}, {"ue: 0\nce: 1\n", "3|0|3|0"}} {
		h.Write(ras+"umc_err_count", "%s", step[0])
		want = append(want, step[1])
		s.Eventually(counts, want...)
	}
	// A window goes out when it is full, while the collector runs.
	s.Eventually("SELECT count(*), count(DISTINCT sampled_at) > 1 "+
		"FROM gpu_samples GROUP BY window_end ORDER BY window_end LIMIT 1", "96|t")
}
