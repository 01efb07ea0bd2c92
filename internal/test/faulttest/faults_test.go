package faulttest

import (
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

var (
	seed  = flag.Uint64("seed", 1, "chooses the faults, their victims and their moments")
	count = flag.Int("faults", 2*len(serverFaults), "how many to inject; the default has each kind at least once")
)

// Each step breaks a server and a host at the same time, mends both, and waits for the pipeline to recover.
func TestFaults(t *testing.T) {
	t.Run("real disks", needDisks) // without them, the other faults are still injected
	w := newWorld(t)
	w.awaitRecovery()
	plan := rand.New(rand.NewPCG(*seed, 0))
	injected := map[string]int{}
	var servers, hosts []string
	for n := 0; n < *count && !t.Failed(); n += 2 {
		began := time.Now()
		serverFault := draw(plan, &servers, serverFaults)
		hostFault := draw(plan, &hosts, hostFaults)
		victim := pick(plan, w.living())
		serverDice := newDice(plan)
		hostDice := newDice(plan)

		var faults sync.WaitGroup
		faults.Go(func() {
			serverDice.pause()
			serverFaults[serverFault](w, serverDice)
		})
		faults.Go(func() {
			hostDice.pause()
			hostFaults[hostFault](w, hostDice, victim)
		})
		faults.Wait()
		injected[serverFault]++
		injected[hostFault]++
		if len(w.living()) < 3 {
			w.addHost()
		}
		w.awaitRecovery()
		t.Logf("%3d: %s, and on %s %s; recovered after %.1f s",
			n+2, serverFault, victim.name, hostFault, time.Since(began).Seconds())

		// An upgrade derives history again, which would hide what the refresh had got wrong before it.
		if (n+2)%rederiveEvery == 0 || n+2 >= *count {
			w.rest()
			w.rederive()
			w.resume()
		}
	}
	t.Logf("seed %d injected %v", *seed, injected)
	if t.Failed() {
		return
	}
	w.rest()
	w.compare()
}

const rederiveEvery = 250

// draw deals the faults like cards, so that each comes once before any comes again.
func draw[F any](random *rand.Rand, deck *[]string, faults map[string]F) (name string) {
	if len(*deck) == 0 {
		*deck = slices.Sorted(maps.Keys(faults))
		random.Shuffle(len(*deck), func(i, j int) { (*deck)[i], (*deck)[j] = (*deck)[j], (*deck)[i] })
	}
	name = (*deck)[0]
	*deck = (*deck)[1:]
	return name
}

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

type dice struct{ *rand.Rand }

func newDice(plan *rand.Rand) dice { return dice{rand.New(rand.NewPCG(plan.Uint64(), 0))} }

func (d dice) pause() { time.Sleep(time.Duration(d.Int64N(int64(500 * time.Millisecond)))) }

func (d dice) kill(victims ...*process) {
	for _, p := range victims {
		p.stop(syscall.SIGKILL)
	}
	d.pause()
	for _, p := range victims {
		p.start()
	}
}

// sever first loses what is sent, as a network does, and then ends the connections.
func (d dice) sever(l *link) {
	l.stall.Lock()
	d.pause()
	l.cut(true)
	l.stall.Unlock()
	d.pause()
	l.cut(false)
}
