package ask_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/schema"
)

func setUniqueID(p paper, h *simulate.Host, gpu, id int) {
	file := fmt.Sprint("sys/class/kfd/kfd/topology/nodes/", h.GPUs[gpu], "/properties")
	text, err := os.ReadFile(filepath.Join(h.Root, file))
	p.Must(err)
	h.Write(file, "%s", regexp.MustCompile(`unique_id \d+`).ReplaceAll(text, fmt.Append(nil, "unique_id ", id)))
}

// Host a has card 0xa in its last slot, which errs under job 1 and is gone at 02:00.
// At 03:00 it turns up in host b's first slot, in place of 0xb, and at 04:00 b gets a new driver.
// Host c is repartitioned on Tuesday. Host old was last heard of 40 days before Monday.
func TestHardwareQuestionsOnPaper(t *testing.T) {
	p := newPaper(t)
	a := p.Host("a", simulate.MI210)
	b := p.Host("b", simulate.MI210)
	c := p.Host("c", simulate.MI300X)
	old := p.Host("old", simulate.MI250X)
	setUniqueID(p, a, 7, 0xa)
	a.Replay(simulate.Run{
		From: p.at(0), To: p.at(2), Dropped: 5,
		Jobs: []simulate.PastJob{
			p.job("1", "ann", 0, 1.5, gpus(7), gpus(7), 90, 1), p.job("2", "bob", 0, 1.5, gpus(6), gpus(6), 90, 1),
		},
		Errors: []simulate.PastErrors{
			{At: p.at(0), Card: 7, Correctable: 3}, {At: p.at(1), Card: 7, Correctable: 10, Uncorrectable: 1},
		},
	})
	a.Remove(fmt.Sprint("sys/class/kfd/kfd/topology/nodes/", a.GPUs[7]))
	p.replay(a, 2, 3)
	setUniqueID(p, b, 0, 0xb)
	p.replay(b, 0, 1)
	setUniqueID(p, b, 0, 0xa)
	p.replay(b, 3, 4)
	b.Write("sys/module/amdgpu/version", "6.12.12\n")
	p.replay(b, 4, 5)
	p.replay(c, 0, 1)
	c.Install(simulate.MI300XCPX)
	p.replay(c, 25, 26)
	p.replay(old, -40*24-1, -40*24)
	p.send(a, b, c, old)

	day := func(n int) string { return p.monday.AddDate(0, 0, n).Format(time.DateOnly) }
	const sizes = "model mode cards partitions cus vram_gib"
	p.answers("inventory at="+day(0), sizes, "MI210||16|16|1664|1024", "MI300X|SPX/NPS1|8|8|2432|1536")
	p.answers("inventory", sizes, "MI210||15|15|1560|960", "MI300X|CPX/NPS1|8|64|2432|1536")
	p.answers("inventory at="+p.at(-40*24-0.5).Format(time.RFC3339), sizes, "MI250X||8|8|880|512")

	p.answers("changes since="+day(1), "host change cards before after", "c|repartitioned|8|SPX/NPS1|CPX/NPS1")
	p.answers("changes since="+day(0)+" until="+day(0), "host change cards",
		"b|driver|8", "b|moved|1", "b|swapped|1", "a|vanished|1", "a|added|8", "b|added|8", "c|added|8")
	p.answers("changes until="+day(-39), "host change cards", "old|retired|8", "old|added|8")
	p.answers("firmware model=mi210", "driver_version cards percent such_as", "6.12.12|8|53|b", "6.10.5|7|47|a")
	p.expect("SELECT before FROM gpu_changes WHERE change = 'moved'", "a 0000:e5:00.0")
	p.answers("gpu-events", "host pci_address event jobs",
		"b|0000:05:00.0|moved|", "b|0000:05:00.0|swapped|", "a|0000:e5:00.0|vanished|1", "a|0000:e5:00.0|erred|1")
	p.expect("SELECT count(*) FROM capacity_hourly WHERE model = 'MI250X'", "1")

	// All three are silent now; b and c were so once before.
	p.answers("collectors", "host state silences dropped_detail", "c|silent|2|0", "a|silent|1|5", "b|silent|2|0")
}

// An MI210 host has two hives of four. With cards 0, 1 and 4 taken, the hives have two and three free.
func TestFragmentationOnPaper(t *testing.T) {
	p := newPaper(t)
	live := p.Host("live", simulate.MI210)
	silent := p.Host("silent", simulate.MI210)
	now := time.Now()
	running := simulate.PastJob{
		ID: "1", User: "ann", From: now.Add(-time.Minute), To: now.Add(time.Hour), Granted: gpus(0, 1, 4),
		Uses: gpus(0),
	}
	ended := simulate.PastJob{
		ID: "2", User: "bob", From: now.Add(-time.Minute), To: now.Add(-time.Second), Granted: gpus(7), Uses: gpus(7),
	}
	live.Replay(simulate.Run{From: now.Add(-time.Hour), To: now, Jobs: []simulate.PastJob{running, ended}})
	silent.Replay(simulate.Run{From: now.Add(-time.Hour), To: now.Add(-30 * time.Minute)})
	p.send(live, silent)

	const columns = "could_start best_host free unknown jobs_by_host stranded_by_host jobs_by_hive stranded_by_hive"
	p.answers("can-start gpus=2", columns, "yes|live|5|8|2|1|2|1")
	p.answers("can-start gpus=3", columns, "yes|live|5|8|1|2|1|2")
	p.answers("can-start gpus=4", columns, "only across hives|live|5|8|1|1|0|5")
	p.answers("can-start gpus=6", columns, "unknown||5|8|0|5|0|5")
	p.answers("can-start gpus=9", columns, "unknown||5|8|0|5|0|5") // five on each host
	p.answers("can-start gpus=9 nodes=1", columns, "no||5|8|0|5|0|5")
	p.expect("SELECT state, count(*) FROM gpu_occupancy GROUP BY 1 ORDER BY 1", "free|5", "granted|2", "unknown|8",
		"used|1")
}

func TestWhichHostsToDrain(t *testing.T) {
	p := newPaper(t)
	counts := map[string]string{
		"slurm.example.org": "ue: 1\nce: 0\n", "pods": "ue: 1\nce: 0\n", "drained": "ue: 1\nce: 0\n",
		"unwatched.example.org": "ue: 1\nce: 0\n", "bare": "ue: 1\nce: 0\n", "corrected": "ue: 0\nce: 9\n",
	}
	for name, text := range counts {
		h := p.Host(name, simulate.MI210)
		if name == "unwatched.example.org" {
			h.Start(simulate.Process{Job: "1", Granted: gpus(0), Uses: gpus(0)})
		}
		p.Collect(h)
		h.Write(simulate.CardDir(2)+"/ras/umc_err_count", "%s", text)
		p.Collect(h)
	}
	p.List("slurm", simulate.Scheduler{
		Nodes: []*schema.Offer{offer("slurm", 8), offer("drained", 8, "DRAIN"), offer("corrected", 8)},
	})
	p.List("kubernetes", simulate.Scheduler{Nodes: []*schema.Offer{offer("pods", 8)}})

	p.answers("drain", "host command", "bare|", "pods|kubectl cordon pods",
		"slurm.example.org|scontrol update NodeName=slurm State=DRAIN Reason='gpuledger: HARDWARE_ERRORS'",
		"unwatched.example.org|scontrol update NodeName=unwatched State=DRAIN Reason='gpuledger: HARDWARE_ERRORS'")
}
