package simulate

import (
	"fmt"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

// ailingScenes has the hosts with faults of their own.
var ailingScenes = []scene{
	{
		model: MI250X, hosts: []string{"sim-mi250x-3"},
		play: func(hosts []*Host) {
			h := hosts[0]
			old := MI250X
			old.Firmware = 78
			h.Install(old)
			h.Remove(fmt.Sprint(nodesDir, "/", h.GPUs[7]))
			Report(h, schema.Facts, h.Epoch.Add(-time.Hour), schema.ErrorCounts{LocationID: uint32(pciBus(2) << 8)})
			h.Write(CardDir(2)+"/ras/umc_err_count", "ue: 1\nce: 37\n")
		},
	},
	{
		model: MI210, hosts: []string{"sim-mi210-4"}, silent: true,
		findings: map[string][]string{"4224": nil},
		play: func(hosts []*Host) {
			h := hosts[0]
			job := PastJob{
				ID: "4224", Name: "lattice", User: "user4", Account: "physics",
				From: h.Epoch.Add(-100 * time.Minute), To: h.Epoch,
				Granted: Span(0, 3), Uses: Span(0, 3), VRAM: 30 << 30,
			}
			h.Replay(Run{From: h.Epoch.Add(-2 * time.Hour), To: h.Epoch.Add(-50 * time.Minute), Jobs: []PastJob{job}})
		},
	},
}
