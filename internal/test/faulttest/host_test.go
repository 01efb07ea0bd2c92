package faulttest

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/schema"
)

const scanEvery = 50 * time.Millisecond

// A host is a simulated machine with a real collector, and jobs that come and go.
type host struct {
	name, spool, socket string
	collector           *process
	link                link
	witness             witness
	diedAt              time.Time
	wiped               map[schema.Lane]int // the messages that went with its spools, or were counted there

	mu       sync.Mutex // of what follows
	tree     *simulate.Host
	random   *rand.Rand
	resting  bool
	jobs     []*job // every one that was started
	running  []*job
	errors   int
	launches map[int64]bool // by their duration, which is unique: whether the collector acknowledged them
}

type job struct {
	id  string
	gpu int
	pid int32
}

func (w *world) addHost() {
	number := len(w.hosts)
	h := &host{
		name:     fmt.Sprint("gpu", number),
		random:   rand.New(rand.NewPCG(*seed, uint64(number))),
		launches: map[int64]bool{},
		wiped:    map[schema.Lane]int{},
	}
	data := filepath.Join(w.dir, h.name)
	h.spool = filepath.Join(w.mountDisk(filepath.Join(data, "spool")), "default."+h.name)
	h.socket = filepath.Join(data, "probe")
	h.witness.messages = map[messageID]*message{}
	h.witness.awaited = map[string]*message{}
	h.boot(filepath.Join(data, "root"))
	brokers := w.brokersVia(&h.link, tap("PUB", h.witness.published), tap("MSG", h.witness.answered))
	h.collector = w.newProcess(h.name, nil, w.binary, "collect",
		"--data", data, "--root", h.tree.Root, "--probe-socket", h.socket,
		"--nats-url", brokers, "--interval", scanEvery.String(), "--spool-size", spoolSize)
	h.collector.start()
	w.hosts = append(w.hosts, h)

	var known map[string]bool
	w.repeat(scanEvery, func() {
		h.with(func() { h.tree.Tick() })
		known = h.witness.readSpool(h.spool, known)
	})
	for _, work := range []func(){func() { h.with(h.work) }, h.launchKernel} {
		w.repeat(5*scanEvery, func() {
			// On a slow machine the work alone would keep the spool full, and nothing would recover.
			if !w.recovering.Load() || len(spooled(h.spool, schema.Facts)) < 4 {
				work()
			}
		})
	}
}

func (w *world) repeat(pause time.Duration, work func()) {
	ctx, stop := context.WithCancel(w.Context())
	var repeating sync.WaitGroup
	w.Cleanup(func() {
		stop()
		repeating.Wait()
	})
	repeating.Go(func() {
		for outage.Sleep(ctx, pause) {
			work()
		}
	})
}

func (h *host) with(work func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	work()
}

var probed = simulate.Process{Command: "probed", NoDriver: true}

// boot writes a fresh tree. The test's own process is in it, since it plays the probe.
func (h *host) boot(root string) {
	_ = os.RemoveAll(root)
	h.tree = simulate.NewHost(root, h.name, simulate.MI210, time.Now())
	h.running = nil
	h.errors = 0
	id := h.tree.Start(probed)
	stat, _ := os.ReadFile(fmt.Sprint(root, "/proc/", id.PID, "/stat"))
	h.tree.Move(fmt.Sprint("proc/", id.PID), fmt.Sprint("proc/", os.Getpid()))
	afterPID := strings.TrimPrefix(string(stat), fmt.Sprint(id.PID))
	h.tree.Write(fmt.Sprint("proc/", os.Getpid(), "/stat"), "%d%s", os.Getpid(), afterPID)
	h.startJob() // it runs for as long as the host does
}

func (h *host) startJob() {
	j := &job{id: fmt.Sprint(h.name[len("gpu"):], 100000+len(h.jobs)), gpu: h.random.IntN(8)}
	p := simulate.Process{
		Job:     j.id,
		Granted: []int{j.gpu},
		Uses:    []int{j.gpu},
		Env:     simulate.Env{"HIP_VISIBLE_DEVICES": fmt.Sprint(j.gpu)},
		Age:     -time.Since(h.tree.Epoch),
	}
	p.Cgroup = "0::/" // so that no scan finds it before its files are whole; the job is known by its variable
	j.pid = h.tree.Start(p).PID
	if int(j.pid)+1 == os.Getpid() {
		h.tree.Start(probed) // uses up the test's own pid, and changes nothing
	}
	h.jobs = append(h.jobs, j)
	h.running = append(h.running, j)
}

// work starts or ends a job, and changes what the cards read.
func (h *host) work() {
	if h.resting {
		return
	}
	if h.random.IntN(6) < len(h.running)-1 {
		at := 1 + h.random.IntN(len(h.running)-1)
		h.tree.End(h.running[at].pid)
		h.running = slices.Delete(h.running, at, at+1)
	} else {
		h.startJob()
	}
	h.errors++
	h.tree.Write(simulate.CardDir(0)+"/ras/umc_err_count", "ue: 0\nce: %d\n", h.errors)
	h.tree.Write(simulate.CardDir(h.random.IntN(8))+"/mem_info_vram_used", "%d\n", h.random.Int64N(64<<30))
}

const launchesAtOnce = 100

// launchKernel plays a short probed program, in the frames of probe/src/wire.h.
func (h *host) launchKernel() {
	var duration int64
	h.with(func() {
		if !h.resting {
			duration = int64(1000 + len(h.launches))
			h.launches[duration] = false
		}
	})
	conn, err := net.Dial("unix", h.socket)
	if err != nil {
		return
	}
	defer conn.Close()
	if duration == 0 {
		return
	}
	var frames []byte
	frame := func(kind uint32, body any) {
		frames, _ = binary.Append(frames, binary.NativeEndian, [2]uint32{uint32(binary.Size(body)), kind})
		frames, _ = binary.Append(frames, binary.NativeEndian, body)
	}
	const hello, counter, launch, status = 1, 4, 6, 9
	frame(hello, [2]int64{1, duration})
	frame(counter, append(make([]byte, 24), "gemm"...))
	for i := range int64(launchesAtOnce) {
		frame(launch, [10]int64{time.Now().UnixNano(), duration, i, -1})
	}
	frame(status, [4]int64{3: 1})
	_ = conn.SetDeadline(time.Now().Add(5 * time.Second))
	_, _ = conn.Write(frames)
	var saved [16]byte
	if _, err := io.ReadFull(conn, saved[:]); err == nil && binary.NativeEndian.Uint64(saved[:]) == launchesAtOnce {
		h.with(func() { h.launches[duration] = true })
	}
}

// tally is the collector's own count of what it dropped.
func (h *host) tally() map[schema.Lane]int {
	var name string
	var facts, detail int
	text, _ := os.ReadFile(filepath.Join(h.spool, "dropped"))
	_, _ = fmt.Sscan(string(text), &name, &facts, &detail)
	return map[schema.Lane]int{schema.Facts: facts, schema.Detail: detail}
}
