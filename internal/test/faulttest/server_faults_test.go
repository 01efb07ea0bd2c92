package faulttest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/read/status"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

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
	"quorum lost":           loseQuorum,
	"brokers' disks full":   fillBrokers,
	"Postgres's disk full":  fillPostgres,
	"brokers' stores lost":  loseStores,
	"backup restored":       restoreBackup,
	"upgrade":               upgrade,
	"poison in the streams": sendPoison,
}

// operate runs a command of gpuledger against the whole pipeline.
func (w *world) operate(role string, args ...string) (string, error) {
	cmd := exec.CommandContext(w.Context(), w.binary, args...)
	cmd.Env = []string{
		"GPULEDGER_DATABASE_URL=" + w.postgres.URL(role, "gpuledger"),
		"GPULEDGER_NATS_URL=" + strings.Join(w.addresses, ","),
	}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func loseQuorum(w *world, d dice) {
	down := d.Perm(3)[:2]
	for _, i := range down {
		w.brokers[i].stop(syscall.SIGKILL)
	}
	output, err := w.operate(local.Reader, "status")
	if err == nil || !regexp.MustCompile(`Broker +FAILING(.|\n)*Queues +unknown`).MatchString(output) {
		w.Errorf("with two brokers down, status gives %v and says:\n%s", err, output)
	}
	for _, i := range down {
		w.brokers[i].start()
	}
}

// fillBrokers leaves it to the brokers to recover.
func fillBrokers(w *world, d dice) {
	const complaint = "cannot write to its store"
	victims := d.Perm(3)[:1+d.IntN(3)]
	complaints := func() (n int) {
		for _, i := range victims {
			n += w.brokers[i].logged(complaint)
		}
		return n
	}

	before := complaints()
	for _, i := range victims {
		defer w.fill(w.store(i))()
	}
	w.await("a broker to notice its full disk", func() bool { return !hasDisks || complaints() > before })
	d.pause()
}

func fillPostgres(w *world, d dice) {
	free := w.fill(w.postgres.Dir)
	time.Sleep(redeliverAfter)
	d.pause()
	free()

	// With no room for its log, Postgres ends, and is started again as its service would be.
	if w.postgres.Admin(w.Context(), "gpuledger", "CHECKPOINT") != nil {
		w.restartPostgres(syscall.SIGQUIT, 0)
	}
}

// losing runs a fault that loses what the broker acknowledges meanwhile.
func (w *world) losing(fault func()) {
	began := time.Now()
	w.await("the streams to be stored", func() bool { return status.WaitForBroker(w.Context(), w.nats) == nil })
	fault()
	w.losses = append(w.losses, period{began, time.Now()})
}

func loseStores(w *world, d dice) {
	w.losing(func() {
		for _, ingester := range w.ingesters {
			ingester.signal(syscall.SIGSTOP)
			defer ingester.signal(syscall.SIGCONT)
		}
		d.pause()
		for _, broker := range w.brokers {
			broker.stop(syscall.SIGKILL)
		}
	})
	for i, broker := range w.brokers {
		w.check(os.RemoveAll(filepath.Join(w.store(i), "jetstream")))
		broker.start()
	}
}

// restoreBackup takes Postgres back in time, as a failover to a standby that was behind also does.
func restoreBackup(w *world, d dice) {
	data, backup := filepath.Join(w.postgres.Dir, "data"), filepath.Join(w.postgres.Dir, "backup")
	w.losing(func() {
		w.check(stacktest.BaseBackup(w.postgres, backup))
		d.pause()
		w.postgres.Signal(syscall.SIGQUIT)
		d.pause()
	})
	w.check(os.RemoveAll(data))
	w.check(os.Rename(backup, data))
	w.restartPostgres(syscall.SIGQUIT, 0)
}

// upgrade follows the manual, for a release that changes the views and the rules of one stage.
func upgrade(w *world, d dice) {
	stage := pick(d.Rand, []string{"facts", "jobs", "hosts", "none"})
	w.check(w.postgres.Admin(w.Context(), "gpuledger", `UPDATE ledger.rules_version SET hash = 'earlier';
		UPDATE cache.stage SET version = 'earlier' WHERE stage = '`+stage+"'"))
	if output, err := w.operate(local.Owner, "migrate"); err != nil {
		w.Errorf("migrate: %v\n%s", err, output)
	}
	for _, ingester := range w.ingesters {
		ingester.stop(syscall.SIGTERM)
		ingester.start()
	}
}

const poisoner = "poisoner"

// sendPoison sends a name that takes years to demangle, and a message that cannot be read.
func sendPoison(w *world, d dice) {
	depth := 40 + d.IntN(40)
	name := "_ZN1AcvT_I" + strings.Repeat("N1AcvT_I", depth) + "iEE" + strings.Repeat("EE", depth) + "v"
	batch := schema.Batch{BootID: uuid.New(), RunID: uuid.New(), Seq: 1, Wall: time.Now()}
	messages, err := schema.Encode(batch, []schema.Kernel{{Name: name}}, schema.MaxMessageBytes)
	w.check(err)

	subject := schema.Subject{Lane: schema.Facts, Cluster: "default", Host: poisoner, Kind: "kernel"}.String()
	for _, message := range append(messages, []byte(batch.RunID.String())) {
		w.await("the broker to take poison", func() bool {
			return bus.Publish(w.Context(), w.nats, subject, message) == nil
		})
	}
	isDealtWith := fmt.Sprintf(`SELECT 1 / count(*) FROM ledger.kernel, ledger.quarantine
		WHERE demangled = '%s' AND payload = '%s'`, name, batch.RunID)
	w.await("the poison to be dealt with", func() bool {
		return w.postgres.Admin(w.Context(), "gpuledger", isDealtWith) == nil
	})
}
