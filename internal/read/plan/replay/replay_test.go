package replay_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gpuledger/gpuledger/internal/read/plan/replay"
)

// plainSite is equal hosts in one pool, with one queue.
func plainSite(hosts, gpus int) replay.Site {
	return replay.Site{
		Hosts:  slices.Repeat([]replay.Host{{Steps: []replay.Step{{GPUs: gpus}}}}, hosts),
		Queues: [][]replay.Option{{{Pools: []int{0}, Speed: 1}}},
	}
}

func run(t *testing.T, site replay.Site, jobs []replay.Job) []replay.Start {
	t.Helper()
	starts, err := replay.Run(t.Context(), site, jobs)
	if err != nil {
		t.Fatal(err)
	}
	return starts
}

func TestBackfill(t *testing.T) {
	job := func(ready, length, limit int64, hosts, gpus int32) replay.Job {
		return replay.Job{Ready: ready, Length: length, Limit: limit, Hosts: hosts, GPUs: gpus}
	}
	half, wide := job(0, 100, 0, 1, 4), job(1, 50, 0, 2, 8)
	for name, c := range map[string]struct {
		jobs []replay.Job
		want []int64
	}{
		"a short job goes ahead":        {[]replay.Job{half, wide, job(2, 98, 0, 1, 1)}, []int64{0, 100, 2}},
		"one second more, and it waits": {[]replay.Job{half, wide, job(2, 99, 0, 1, 1)}, []int64{0, 100, 150}},
		"its limit counts":              {[]replay.Job{half, wide, job(2, 5, 99, 1, 1)}, []int64{0, 100, 150}},
		"a long job takes what is over": {
			[]replay.Job{half, job(1, 50, 0, 2, 6), job(2, 900, 0, 1, 1), job(3, 900, 0, 1, 1)},
			[]int64{0, 100, 2, 100},
		},
		"an early end brings the start forward": {[]replay.Job{job(0, 10, 100, 1, 4), wide}, []int64{0, 10}},
		"small jobs share a host": {
			[]replay.Job{job(0, 9, 0, 1, 1), job(0, 9, 0, 1, 1), half}, []int64{0, 0, 0},
		},
	} {
		var got []int64
		for _, start := range run(t, plainSite(2, 4), c.jobs) {
			got = append(got, start.At)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the jobs start at %v, want %v", name, got, c.want)
		}
	}
}

func TestObstacles(t *testing.T) {
	site := plainSite(2, 4)
	site.Hosts[1].Steps = []replay.Step{{GPUs: 4}, {At: 10}}
	site.Queues = append(site.Queues, []replay.Option{{Pools: []int{1}, Speed: 1}})
	var got []replay.Obstacle
	for _, start := range run(t, site, []replay.Job{
		{Length: 1, Hosts: 1, GPUs: 1, Queue: 1},
		{Length: 1, Hosts: 1, GPUs: 5},
		{Length: 1, Hosts: 3, GPUs: 3},
		{Ready: 10, Length: 1, Hosts: 2, GPUs: 2},
		{Ready: 11, Length: 1, Hosts: 1, GPUs: 4},
	}) {
		got = append(got, start.Obstacle)
	}
	want := []replay.Obstacle{replay.NoHost, replay.HostsTooSmall, replay.TooFewHosts, replay.OutOfService, replay.None}
	if !slices.Equal(got, want) {
		t.Errorf("the obstacles are %v, want %v", got, want)
	}
}

func TestACancelledReplayStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := replay.Run(ctx, plainSite(1, 1), nil); err == nil {
		t.Error("it ran on")
	}
}

// erlangC is the chance that a job waits, in an M/M/c queue with so much work offered.
func erlangC(servers int, offered float64) float64 {
	blocked := 1.0
	for n := 1; n <= servers; n++ {
		blocked = offered * blocked / (float64(n) + offered*blocked)
	}
	return blocked / (1 - offered/float64(servers)*(1-blocked))
}

// Waits in one run depend on each other, so the sampling error is taken from several runs.
func TestWaitsAgreeWithErlangC(t *testing.T) {
	const hosts, gpus, meanLength, runs, jobsInARun, warmUp = 2, 8, 36_000, 12, 30_000, 2000
	for _, load := range []float64{0.5, 0.7, 0.8, 0.9} {
		offered := load * hosts * gpus
		chance := erlangC(hosts*gpus, offered)
		meanIfWaiting := meanLength / (hosts*gpus - offered)
		measures := []struct {
			name string
			want float64
			of   func(wait float64) float64
		}{
			{"the chance of waiting", chance, func(wait float64) float64 { return min(wait, 1) }},
			{"the mean wait", chance * meanIfWaiting, func(wait float64) float64 { return wait }},
			{"the chance of a long wait", chance * math.Exp(-2), func(wait float64) float64 {
				return min(math.Floor(wait/(2*meanIfWaiting)), 1)
			}},
		}

		means := make([][runs]float64, len(measures))
		for seed := range runs {
			random := rand.New(rand.NewPCG(uint64(seed), uint64(100*load)))
			jobs := make([]replay.Job, warmUp+jobsInARun)
			var now float64
			for i := range jobs {
				now += random.ExpFloat64() * meanLength / offered
				length := 1 + int64(random.ExpFloat64()*meanLength)
				jobs[i] = replay.Job{Ready: int64(now), Length: length, Hosts: 1, GPUs: 1}
			}
			for i, start := range run(t, plainSite(hosts, gpus), jobs)[warmUp:] {
				for m, measure := range measures {
					means[m][seed] += measure.of(float64(start.At-jobs[warmUp+i].Ready)) / jobsInARun
				}
			}
		}

		for m, measure := range measures {
			var mean, squares float64
			for _, value := range means[m] {
				mean += value / runs
				squares += value * value
			}
			standardError := math.Sqrt((squares - runs*mean*mean) / (runs - 1) / runs)
			report := t.Logf
			if math.Abs(mean-measure.want) > 3*standardError {
				report = t.Errorf
			}
			report("at a load of %.1f, %s is %.4g ± %.2g; Erlang C gives %.4g",
				load, measure.name, mean, standardError, measure.want)
		}
	}
}

// randomSite has pools that overlap, queues with a second choice, and hosts that come, go and lose GPUs.
func randomSite(random *rand.Rand) replay.Site {
	site := replay.Site{Queues: [][]replay.Option{
		{{Pools: []int{0}, Speed: 1}},
		{{Pools: []int{0, 1}, Speed: 1}},
		{{Pools: []int{2}, Speed: 1}, {Pools: []int{0, 1}, Speed: 1.7}},
	}}
	for range 3 + random.IntN(8) {
		size := 2 << random.IntN(3)
		h := replay.Host{Pool: random.IntN(3), Steps: []replay.Step{{At: random.Int64N(2) * 500, GPUs: size}}}
		if random.IntN(3) == 0 {
			at := 600 + random.Int64N(2000)
			h.Steps = append(h.Steps, replay.Step{At: at, GPUs: random.IntN(size)}, replay.Step{At: 2 * at, GPUs: size})
		}
		site.Hosts = append(site.Hosts, h)
	}
	return site
}

func randomJobs(random *rand.Rand, count, queues int) (jobs []replay.Job) {
	var now int64
	for range count {
		now += random.Int64N(30)
		hosts := 1 + random.Int32N(2)*random.Int32N(4)
		jobs = append(jobs, replay.Job{
			Ready: now, Length: 1 + random.Int64N(200), Limit: random.Int64N(400),
			Hosts: hosts, GPUs: hosts + random.Int32N(hosts<<random.IntN(4)), Queue: random.Int32N(int32(queues)),
		})
	}
	return jobs
}

func TestNoGPUIsHeldTwiceAndNoJobStartsEarlyOrIsLost(t *testing.T) {
	type share struct{ job, host, gpus int }
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		site := randomSite(random)
		jobs := randomJobs(random, 300, len(site.Queues))
		var shares []share
		site.Placed = func(job, host, gpus int) { shares = append(shares, share{job, host, gpus}) }
		starts := run(t, site, jobs)

		hosts, gpus := make([][]int, len(jobs)), make([]int, len(jobs))
		for _, s := range shares {
			start := starts[s.job]
			held, offered := 0, 0
			for _, other := range shares {
				if other.host == s.host && starts[other.job].At <= start.At && starts[other.job].End > start.At {
					held += other.gpus
				}
			}
			for _, step := range site.Hosts[s.host].Steps {
				if step.At <= start.At {
					offered = step.GPUs
				}
			}
			isOpen := slices.Contains(site.Queues[jobs[s.job].Queue][start.Option].Pools, site.Hosts[s.host].Pool)
			if held > offered || !isOpen || slices.Contains(hosts[s.job], s.host) {
				t.Fatalf("seed %d: %+v makes %d of %d GPUs held; the host is open to it: %t",
					seed, s, held, offered, isOpen)
			}
			hosts[s.job] = append(hosts[s.job], s.host)
			gpus[s.job] += s.gpus
		}

		for i, job := range jobs {
			start := starts[i]
			if couldRun := fitsEmpty(site, job); couldRun != (start.Obstacle == replay.None) {
				t.Fatalf("seed %d: %+v has %+v, and would fit an empty fleet: %t", seed, job, start, couldRun)
			}
			if start.Obstacle != replay.None {
				continue
			}
			length := int64(math.Ceil(float64(job.Length) / site.Queues[job.Queue][start.Option].Speed))
			got := fmt.Sprint(start.At >= job.Ready, start.End-start.At, len(hosts[i]), gpus[i])
			if want := fmt.Sprint(true, length, job.Hosts, job.GPUs); got != want {
				t.Fatalf("seed %d: %+v has %+v: %s, want %s", seed, job, start, got, want)
			}
		}

		site.Placed = nil
		if !slices.Equal(run(t, site, jobs), starts) {
			t.Fatalf("seed %d: a second replay differs", seed)
		}
	}
}

func fitsEmpty(site replay.Site, job replay.Job) bool {
	return slices.ContainsFunc(site.Queues[job.Queue], func(o replay.Option) bool {
		large := 0
		for _, h := range site.Hosts {
			if slices.Contains(o.Pools, h.Pool) && h.Steps[0].GPUs*int(job.Hosts) >= int(job.GPUs) {
				large++
			}
		}
		return large >= int(job.Hosts)
	})
}

// Where jobs take as long as they say, the first that waits starts as if no job had come after it.
func TestBackfillNeverDelaysTheFirstThatWaits(t *testing.T) {
	overtaken := 0
	for seed := range uint64(40) {
		jobs := randomJobs(rand.New(rand.NewPCG(seed, 1)), 80, 1)
		for i := range jobs {
			jobs[i].Limit = 0
		}
		site := plainSite(4, 8)
		starts := run(t, site, jobs)

		byStart := func(a, b replay.Start) int { return cmp.Compare(a.At, b.At) }
		for i := 1; i < len(jobs)-1; i++ {
			if slices.MaxFunc(starts[:i], byStart).At > jobs[i].Ready {
				continue // it was not the first
			}
			if alone := run(t, site, jobs[:i+1])[i]; alone != starts[i] {
				t.Fatalf("seed %d: job %d has %+v, and %+v without the later ones", seed, i, starts[i], alone)
			}
			if slices.MinFunc(starts[i+1:], byStart).At < starts[i].At {
				overtaken++
			}
		}
	}
	if overtaken == 0 {
		t.Error("no job was overtaken, so nothing was tested")
	}
}
