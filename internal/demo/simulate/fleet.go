package simulate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/scheduler"
	"github.com/gpuledger/gpuledger/schema"
)

// A scene is a few hosts of the demo's fleet and what runs on them.
type scene struct {
	model Model
	hosts []string
	play  func(hosts []*Host)
	// findings gives the codes above advice that each of its jobs raises, and the advice it is there to show.
	findings map[string][]string
	silent   bool // its hosts have no collector running
	isNew    bool // its hosts have no past but the scene's own
}

// scenes is the whole fleet. The order decides which ids the jobs of the past get.
var scenes = slices.Concat(
	ailingScenes, codeScenes, healthyScenes, historyScenes, mistakeScenes,
	cardScenes, endingScenes, unknownGrantScenes, queueScenes, sensorScenes)

// A Fleet is the demo's hosts.
type Fleet struct {
	Hosts       []*Host
	SkipHistory bool // Run sends the live scenes only
	dir         string
	silent      map[*Host]bool
	isNew       map[*Host]bool
}

// NewFleet writes the fleet under dir. A fleet that was there before goes on from the same epoch.
func NewFleet(dir string) (*Fleet, error) {
	epoch, err := keepEpoch(dir)
	if err != nil {
		return nil, err
	}
	roots := filepath.Join(dir, "roots")
	if err := os.RemoveAll(roots); err != nil {
		return nil, err
	}

	f := &Fleet{dir: dir, silent: map[*Host]bool{}, isNew: map[*Host]bool{}}
	for _, s := range scenes {
		var hosts []*Host
		for _, name := range s.hosts {
			h := NewHost(filepath.Join(roots, name), name, s.model, epoch)
			hosts = append(hosts, h)
			f.silent[h] = s.silent
			f.isNew[h] = s.isNew
		}
		s.play(hosts)
		f.Hosts = append(f.Hosts, hosts...)
	}
	return f, f.step()
}

// keepEpoch returns the epoch that dir holds, or else now, and stores it there.
func keepEpoch(dir string) (time.Time, error) {
	epoch := time.Now().Truncate(time.Second)
	file := filepath.Join(dir, "epoch")
	if text, err := os.ReadFile(file); err == nil {
		if err := epoch.UnmarshalText(text); err != nil {
			return epoch, fmt.Errorf("read %s: %w", file, err)
		}
	}

	if err := os.MkdirAll(dir, 0o700); err != nil {
		return epoch, err
	}
	return epoch, os.WriteFile(file, []byte(epoch.Format(time.RFC3339)), 0o600)
}

// Findings returns what each job of the fleet is meant to raise.
func Findings() map[string][]string {
	all := map[string][]string{}
	for _, s := range scenes {
		maps.Copy(all, s.findings)
	}
	return all
}

// step moves the clocks on, and makes each card as busy as its processes would.
func (f *Fleet) step() error {
	for _, h := range f.Hosts {
		h.Tick()
		var busy, vram [cards]int64
		for _, p := range h.running {
			for _, gpu := range p.Uses {
				busy[gpu/h.Model.Partitions] += int64(p.busyAt(time.Now()))
				vram[gpu/h.Model.Partitions] += p.vram()
			}
		}
		for card := range cards {
			if vram[card] > 0 {
				h.SetLoad(card, min(int(busy[card])/h.Model.Partitions, 100), vram[card])
			}
		}
		if h.Err != nil {
			return fmt.Errorf("simulate %s: %w", h.Name, h.Err)
		}
	}
	return nil
}

// Run gives each host a real collector, and the scheduler a real watcher, until
// ctx ends. It calls ready once the broker has the fleet's first state.
func (f *Fleet) Run(ctx context.Context, conn *nats.Conn, version string, ready func() error) error {
	live := slices.DeleteFunc(slices.Clone(f.Hosts), func(h *Host) bool { return f.silent[h] })
	collect := func(ctx context.Context, h *Host, once bool) error {
		return collector.Run(ctx, conn, collector.Config{
			Cluster:  Cluster,
			Root:     h.Root,
			SpoolDir: filepath.Join(f.dir, "spool"),
			Once:     once,
			Version:  version,
		})
	}

	slurm, err := f.slurm(ctx, f.Hosts[0].Epoch)
	if err != nil {
		return err
	}
	watch := func(ctx context.Context, once bool) error {
		config := scheduler.Config{
			Cluster:    Cluster,
			Scheduler:  "slurm",
			SpoolDir:   filepath.Join(f.dir, "spool"),
			SpoolBytes: 16 << 20,
			Interval:   schema.HeartbeatEvery,
			Once:       once,
			Version:    version,
		}
		return scheduler.Run(ctx, conn, config, slurm)
	}

	if !f.SkipHistory {
		if err := f.publishHistory(ctx, conn); err != nil {
			return err
		}
	}
	for _, h := range f.Hosts {
		if err := h.Publish(ctx, conn); err != nil {
			return err
		}
	}

	// The first scans run all at once, so that no host goes unwatched while it waits for the others.
	var first errgroup.Group
	for _, h := range live {
		first.Go(func() error {
			if len(h.running) > 0 {
				h.Recall()
			}
			err := h.Publish(ctx, conn)
			h.Tick()
			return cmp.Or(err, collect(ctx, h, true))
		})
	}
	first.Go(func() error { return watch(ctx, true) })
	if err := first.Wait(); err != nil {
		return err
	}

	parts, ctx := errgroup.WithContext(ctx)
	err = f.step()
	for _, h := range live {
		parts.Go(func() error { return collect(ctx, h, false) })
	}
	parts.Go(func() error { return watch(ctx, false) })
	parts.Go(ready)
	parts.Go(func() error {
		for err == nil && outage.Sleep(ctx, time.Second) {
			err = f.step()
		}
		return err
	})
	return parts.Wait()
}

// Publish sends the host's outbox.
func (h *Host) Publish(ctx context.Context, conn *nats.Conn) error {
	for ; len(h.Outbox) > 0; h.Outbox = h.Outbox[1:] {
		if err := bus.Publish(ctx, conn, h.Outbox[0].Subject, h.Outbox[0].Payload); err != nil {
			return err
		}
	}
	return h.Err
}
