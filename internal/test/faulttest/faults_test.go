package faulttest

import (
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpuledger/gpuledger/schema"
)

var (
	seed  = flag.Uint64("seed", 1, "chooses the faults, their victims and their moments")
	count = flag.Int("faults", len(serverFaults)+len(hostFaults), "how many to inject; the default is each kind once")
)

// Each step breaks a server and a host at the same time, mends both, and waits for the pipeline to recover.
func TestFaults(t *testing.T) {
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
	}
	t.Logf("seed %d injected %v", *seed, injected)
	w.compare()
}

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

func (w *world) restartPostgres(signal syscall.Signal, away time.Duration) {
	w.postgres.Signal(signal)
	time.Sleep(away)
	// It refuses to start while a child of the killed one is left.
	w.await("Postgres to start", func() bool { return w.postgres.Start(w.Context()) == nil })
}

var serverFaults = map[string]func(*world, dice){
	"ingester killed": func(w *world, d dice) { d.kill(pick(d.Rand, w.ingesters)) },
	"brokers killed": func(w *world, d dice) { // one, two or all
		var victims []*process
		for _, i := range d.Perm(3)[:1+d.IntN(3)] {
			victims = append(victims, w.brokers[i])
		}
		d.kill(victims...)
	},
	"stream leader killed": func(w *world, d dice) {
		lane := pick(d.Rand, []schema.Lane{schema.Facts, schema.Detail})
		var leader *process
		w.await("a leader", func() bool {
			leader = w.leader(lane)
			return leader != nil
		})
		if leader != nil {
			d.kill(leader)
		}
	},
	"Postgres killed": func(w *world, _ dice) { w.restartPostgres(syscall.SIGKILL, 0) },
	"Postgres away": func(w *world, _ dice) {
		w.restartPostgres(syscall.SIGINT, redeliverAfter+time.Second/2)
	},
	"ingester's connections cut": func(w *world, d dice) { d.sever(pick(d.Rand, w.links)) },
	"ingester frozen": func(w *world, d dice) { // it wakes to store messages that the other was given since
		ingester := pick(d.Rand, w.ingesters)
		ingester.signal(syscall.SIGSTOP)
		time.Sleep(redeliverAfter + time.Second/2)
		ingester.signal(syscall.SIGCONT)
	},
	"stream full": func(w *world, d dice) {
		refusals := func() (n int) {
			for _, h := range w.hosts {
				h.witness.with(func() { n += h.witness.refusals })
			}
			return n
		}
		before := refusals()
		for _, ingester := range w.ingesters {
			ingester.stop(syscall.SIGTERM)
		}
		w.await("a stream to fill", func() bool { return refusals() > before })
		d.kill(w.ingesters...)
	},
}

var hostFaults = map[string]func(*world, dice, *host){
	"collector killed": func(_ *world, d dice, h *host) { d.kill(h.collector) },
	"collector restarted": func(_ *world, _ dice, h *host) {
		h.collector.stop(syscall.SIGTERM)
		h.collector.start()
	},
	"connection cut": func(_ *world, d dice, h *host) { d.sever(&h.link) },
	"spool full": func(w *world, _ dice, h *host) {
		h.link.cut(true)
		defer h.link.cut(false)
		before := h.tally()[schema.Facts]
		w.await("facts to be dropped", func() bool { return h.tally()[schema.Facts] > before })
		// A small message of detail may fit where a large one of facts did not, but none stays for long.
		w.await("detail to have made way", func() bool { return len(spooled(h.spool, schema.Detail)) == 0 })
	},
	"disk full": func(w *world, d dice, h *host) { // every file stops growing at 100 bytes
		var was unix.Rlimit
		pid := h.collector.cmd.Process.Pid
		before := h.tally()[schema.Facts]
		if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &was); err != nil {
			w.Error(err)
		}
		_ = unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 100, Max: was.Max}, nil)
		w.await("facts to be dropped", func() bool { return h.tally()[schema.Facts] > before })
		d.pause()
		_ = unix.Prlimit(pid, unix.RLIMIT_FSIZE, &was, nil)
	},
	"spool file torn": func(w *world, d dice, h *host) {
		h.link.cut(true)
		w.await("files in the spool", func() bool { return len(spooled(h.spool, schema.Facts)) > 2 })
		h.collector.stop(syscall.SIGKILL)
		h.witness.readSpool(h.spool, nil)
		if files := append(spooled(h.spool, schema.Facts), spooled(h.spool, schema.Detail)...); len(files) > 0 {
			if err := os.Truncate(pick(d.Rand, files), d.Int64N(400)); err != nil {
				w.Error(err)
			}
		}
		h.link.cut(false)
		h.collector.start()
	},
	"host gone for good": func(_ *world, _ dice, h *host) {
		h.collector.stop(syscall.SIGKILL)
		h.with(func() {
			h.resting = true
			h.diedAt = time.Now()
		})
	},
	"clock jumps, and a reboot sets it right": func(w *world, d dice, h *host) {
		for _, hours := range []time.Duration{-1, 1} {
			h.witness.setClock(hours * time.Duration(1+d.IntN(48)) * time.Hour)
			jumpedAt := time.Now()
			w.await("a heartbeat with the wrong time", func() bool { return h.witness.heartbeatAfter(jumpedAt) != nil })
		}
		h.collector.stop(syscall.SIGKILL)
		h.witness.setClock(0)
		h.with(func() { h.boot(h.tree.Root) })
		h.collector.start()
	},
}
