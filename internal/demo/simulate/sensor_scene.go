package simulate

import "time"

// sensorScenes has the jobs whose trouble shows in gpu_metrics and in the kernel's log.
var sensorScenes = []scene{
	{
		model: MI300X, hosts: []string{"sim-mi300x-hot"}, isNew: true,
		findings: map[string][]string{
			"4801": {"STRAGGLER", "THROTTLED"},
			"4802": {"GPU_PAGE_FAULT"},
			"4803": {"HARDWARE_FAULT"},
		},
		play: func(hosts []*Host) { playHotCards(hosts[0]) },
	},
}

func playHotCards(h *Host) {
	ago := func(minutes time.Duration) time.Time { return h.Epoch.Add(-minutes * time.Minute) }
	job := func(id, name, user, account string, from, to time.Duration, gpus ...int) PastJob {
		return PastJob{
			ID: id, Name: name, User: user, Account: account, From: ago(from), To: ago(to),
			Granted: gpus, Uses: gpus, VRAM: 90 << 30,
		}
	}
	slowed := job("4801", "train-moe", "user1", "language", 48, 3, 0, 1, 2, 3)
	slowed.Kernels = []PastKernel{{Name: "attention_forward", Share: 0.6, Takes: time.Millisecond}}
	faulted := job("4802", "custom-op", "user3", "vision", 45, 31, 4)
	reset := job("4803", "md", "user4", "chemistry", 40, 14, 6)

	h.Replay(Run{
		From: ago(50).Add(5 * time.Second), To: h.Epoch, Jobs: []PastJob{slowed, faulted, reset},
		Closely: true, WithSensors: true, Slowdown: map[int]float64{2: 1.4},
		Throttles: []Throttle{{Card: 2, From: ago(38), To: slowed.To, ByHeat: 90, MHz: 1350}},
	})
	h.Log(faulted.To.Add(-time.Second), 4, PageFault(faulted.PID())...)
	h.LogReset(reset.To.Add(-2*time.Second), 6)

	for card := range cards {
		m := Metrics{Celsius: 41, Watts: 150, MHz: 132, Lanes: 16}
		if card == 6 || card == 7 { // the two ends of one link
			m.LinksDown = 1
		}
		h.SetMetrics(CardDir(card), m)
	}
}
