package faulttest

import (
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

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
	"disk full": func(w *world, d dice, h *host) {
		h.link.cut(true) // or each message that is sent would make room for the next
		defer h.link.cut(false)
		before := h.tally()[schema.Facts]
		defer w.fill(filepath.Dir(h.spool))()
		w.await("facts to be dropped", func() bool { return h.tally()[schema.Facts] > before })
		d.pause()
	},
	"reboot without its spool": func(w *world, d dice, h *host) {
		h.link.cut(true)
		d.pause()
		h.collector.stop(syscall.SIGKILL)
		h.witness.readSpool(h.spool, nil)
		for lane, dropped := range h.tally() {
			h.wiped[lane] += dropped + len(spooled(h.spool, lane))
		}
		w.check(os.RemoveAll(h.spool))

		h.with(func() { h.boot(h.tree.Root) })
		h.link.cut(false)
		h.collector.start()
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
			w.await("a heartbeat at that time", func() bool { return len(h.witness.heartbeatsAfter(jumpedAt)) > 0 })
		}
		h.collector.stop(syscall.SIGKILL)
		h.witness.setClock(0)
		h.with(func() { h.boot(h.tree.Root) })
		h.collector.start()
	},
}
