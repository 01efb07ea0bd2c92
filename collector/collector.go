// Package collector turns one node's facts into records. It only reads: it links
// no ROCm, and never opens /dev/kfd or a render node.
package collector

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/collector/internal/kfd"
	"github.com/gpuledger/gpuledger/collector/internal/process"
	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/schema"
)

type collector struct {
	Config
	kfd      kfd.FS
	proc     process.FS
	conn     *nats.Conn
	spool    *bus.Spool
	resends  *bus.Resends
	spoolDir string // this host's own
	run      run
	metrics  metrics
	saved    State

	topology  *topologySource
	processes *processSource
	wakeUp    chan struct{}
	tasks     chan func() // work for the scanning goroutine, between scans
}

// Run collects until ctx ends. It needs no broker to start: what cannot be sent waits in the spool.
func Run(ctx context.Context, conn *nats.Conn, config Config) error {
	c, err := open(conn, config.Defaults())
	if err != nil {
		return err
	}
	defer c.spool.Close()
	if c.resends, err = bus.ListenForResends(conn, c.Cluster, c.Host); err != nil {
		return fmt.Errorf("listen to the ingesters: %w", err)
	}
	defer c.resends.Close()

	sending, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	var sender sync.WaitGroup
	sender.Go(func() { c.spool.Send(sending, conn, c.Logger) })
	defer sender.Wait()
	defer stopSending()

	sources := c.sources()
	c.scanUntil(ctx, sources)
	closeAll(sources)
	_ = os.Remove(filepath.Join(c.spoolDir, stateFile)) // one that stays names a process that is gone

	if c.Once {
		return errors.Join(c.run.lost, c.spool.Drain(ctx, 30*time.Second))
	}
	if err := c.spool.Drain(sending, 2*time.Second); err != nil {
		c.Logger.Warn("stopping", "error", err)
	}
	return nil
}

func open(conn *nats.Conn, config Config) (*collector, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	if config.JobVariable != "" {
		config.AllowEnv = append(schema.AllowList{config.JobVariable}, config.AllowEnv...)
	}

	origin := schema.Subject{Cluster: config.Cluster, Host: config.Host}.Origin()
	spoolDir := filepath.Join(config.SpoolDir, origin)
	spool, err := bus.OpenSpool(spoolDir, config.SpoolBytes)
	if err != nil {
		return nil, err
	}
	return &collector{
		Config:   config,
		kfd:      kfd.FS(config.Root),
		proc:     process.FS(config.Root),
		conn:     conn,
		spool:    spool,
		spoolDir: spoolDir,
		metrics:  newMetrics(config.Metrics, spool, config.Interval),
		wakeUp:   make(chan struct{}, 1),
		tasks:    make(chan func()),
	}, nil
}

// wake asks for a scan now. It may be called from any goroutine.
func (c *collector) wake() {
	select {
	case c.wakeUp <- struct{}{}:
	default:
	}
}
