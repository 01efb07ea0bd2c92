package simulate

import "time"

// cardScenes has the jobs whose trouble shows in their cards' samples and counters.
var cardScenes = []scene{
	{
		model: MI210, hosts: []string{"sim-mi210-ill", "sim-mi210-blind"}, isNew: true,
		findings: map[string][]string{
			"4601": nil,
			"4602": {"DIRTY_AT_START"},
			"4603": {"STALLED"},
			"4604": {"VRAM_FULL"},
			"4605": {"HARDWARE_FAULT"},
			"4606": {"UNHEALTHY_HOST"},
		},
		play: func(hosts []*Host) {
			playIllCards(hosts[0])
			hosts[1].Blind()
		},
	},
}

func playIllCards(h *Host) {
	ago := func(minutes time.Duration) time.Time { return h.Epoch.Add(-minutes * time.Minute) }
	job := func(id, name, user, account string, from, to time.Duration, gpu int, gib int64) PastJob {
		return PastJob{
			ID: id, Name: name, User: user, Account: account, From: ago(from), To: ago(to),
			Granted: []int{gpu}, Uses: []int{gpu}, VRAM: gib << 30,
		}
	}

	// The driver never gets back the memory of 4601, which the next job on that GPU then lacks.
	killed := job("4601", "train-asr", "user2", "language", 38, 20, 0, 40)
	left := UnownedVRAM{Card: 0, From: killed.To, To: h.Epoch, Bytes: killed.VRAM}
	h.SetLoad(left.Card, 0, left.Bytes)

	jobs := []PastJob{
		killed,
		job("4602", "segment", "user3", "vision", 18, 16, 0, 20),
		job("4604", "long-context", "user1", "language", 36, 30, 3, 63),
		job("4605", "lattice", "user4", "physics", 35, 12, 4, 30),
		job("4606", "docking", "user4", "chemistry", 10, 2, 5, 8),
	}

	// One rank hangs, and the other spins in a collective that waits for it.
	for rank, gpu := range []int{1, 2} {
		part := job("4603", "train-vit", "user3", "vision", 37, 5, gpu, 24)
		part.Rank = rank
		part.Granted = []int{1, 2}
		part.Busy = func(at time.Time) int16 {
			if rank == 1 && at.After(ago(25)) {
				return 0
			}
			return 100
		}
		jobs = append(jobs, part)
	}

	h.Replay(Run{
		From: ago(40).Add(5 * time.Second), To: h.Epoch, Jobs: jobs, Closely: true, Unowned: []UnownedVRAM{left},
		Errors: []PastErrors{
			{At: ago(39), Card: 4, Deferred: new(int64(0))},
			{At: ago(12).Add(-5 * time.Second), Card: 4, Deferred: new(int64(2))},
		},
	})
	h.Write(CardDir(4)+"/ras/umc_err_count", "ue: 0\nce: 0\nde: 2\n")
}
