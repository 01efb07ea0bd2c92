// Package collector turns one node's facts into records. It only reads: it links
// no ROCm, and never opens /dev/kfd or a render node.
package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/gpuledger/gpuledger/collector/internal/kfd"
	"github.com/gpuledger/gpuledger/collector/internal/process"
	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/schema"
)

// Config holds a collector's settings. A zero value takes its default.
type Config struct {
	Cluster       string            // default
	Host          string            // the root's host name
	Root          string            // the directory that holds sys/, proc/ and etc/; /
	SpoolDir      string            // required; each host's spool is a folder in it
	SpoolBytes    int64             // 256 MiB
	AllowEnv      schema.AllowList  // variables to collect beside the built-in ones
	JobVariable   string            // the variable that holds the job id of a site's own scheduler
	GresConf      string            // under Root; Slurm's usual places
	KubeletSocket string            // under Root; the kubelet's usual pod-resources socket
	Probes        *net.UnixListener // from ListenForProbes, and closed by Run; nil for none
	Interval      time.Duration     // between scans; 1 s. All slower rhythms are multiples of it
	Once          bool              // scan once, and return when the broker has the records
	Version       string            // reported in heartbeats
	Logger        *slog.Logger
	Metrics       prometheus.Registerer // nil for none
}

// Defaults returns c with every zero value replaced.
func (c Config) Defaults() Config {
	c.Cluster = cmp.Or(c.Cluster, "default")
	c.Root = cmp.Or(c.Root, "/")
	if c.Host == "" {
		c.Host, _ = os.Hostname()
		if name := sysfile.Text(filepath.Join(c.Root, "proc/sys/kernel/hostname")); name != nil {
			c.Host = cmp.Or(*name, c.Host)
		}
	}
	c.SpoolBytes = cmp.Or(c.SpoolBytes, 256<<20)
	c.KubeletSocket = cmp.Or(c.KubeletSocket, "/var/lib/kubelet/pod-resources/kubelet.sock")
	c.Interval = cmp.Or(c.Interval, time.Second)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

// A source reads one kind of fact and emits what has changed. All sources run in turn on one
// goroutine, so each puts whatever can block behind a gate. An error is recorded, and stops
// no other source. A source that is an io.Closer is closed after the last scan.
type source interface {
	scan(*scan) error
}

// A scan is one round of all sources.
type scan struct {
	number   int64 // counts up; the schedule of slower work
	uptime   time.Duration
	wall     time.Time
	fresh    bool          // a run begins: send the whole state, changed or not
	last     bool          // the collector stops: send what is held back
	patience time.Duration // how long to wait at a gate
}

// every reports whether work with a period of n scans is due. It is on a run's first scan.
func (s *scan) every(n int64) bool { return s.fresh || s.number%n == 0 }

// extraSources holds the sources that build on the topology and the processes, by name. Each file adds its own.
var extraSources = map[string]func(*collector) source{}

type collector struct {
	Config
	kfd     kfd.FS
	proc    process.FS
	conn    *nats.Conn
	spool   *bus.Spool
	run     run
	metrics metrics

	topology  *topologySource
	processes *processSource
	wakeUp    chan struct{}
	chores    chan func() // work for the scanning goroutine, between scans
}

// Run collects until ctx ends. It needs no broker to start: what cannot be sent waits in the spool.
func Run(ctx context.Context, conn *nats.Conn, config Config) error {
	c, err := open(conn, config.Defaults())
	if err != nil {
		return err
	}
	defer c.spool.Close()
	sending, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	var sender sync.WaitGroup
	sender.Go(func() { c.spool.Send(sending, conn, c.Logger) })
	defer sender.Wait()
	defer stopSending()

	sources := c.sources()
	c.scanUntil(ctx, sources)
	for _, s := range sources {
		if closer, ok := s.source.(io.Closer); ok {
			_ = closer.Close() // nothing is left to report it to
		}
	}
	if c.Once {
		return errors.Join(c.run.lost, c.drain(ctx, 30*time.Second))
	}
	if err := c.drain(sending, 2*time.Second); err != nil {
		c.Logger.Warn("stopping", "error", err)
	}
	return nil
}

var variablePattern = regexp.MustCompile(`^[\w*]+$`)

func open(conn *nats.Conn, config Config) (*collector, error) {
	if _, err := os.Stat(filepath.Join(config.Root, "sys")); err != nil {
		return nil, fmt.Errorf("the root must hold sys/ and proc/: %w", err)
	}
	if config.SpoolDir == "" || config.SpoolBytes < 0 || config.Interval < 0 {
		return nil, errors.New("a collector needs a spool directory, and a positive spool size and interval")
	}
	name := schema.Subject{Lane: schema.Facts, Cluster: config.Cluster, Host: config.Host, Kind: "spool"}
	if _, err := schema.ParseSubject(name.String()); err != nil || len(name.String()) > 255 {
		return nil, fmt.Errorf("cluster %.60q and host %.60q must be UTF-8, and under 220 bytes together", config.Cluster, config.Host)
	}
	for _, pattern := range config.AllowEnv {
		if !variablePattern.MatchString(pattern) {
			return nil, fmt.Errorf("cannot collect %.60q: name a variable by letters, digits and _, with * for anything", pattern)
		}
	}
	if config.JobVariable != "" {
		if !variablePattern.MatchString(config.JobVariable) || strings.Contains(config.JobVariable, "*") {
			return nil, fmt.Errorf("the job variable %.60q must be the name of one variable, such as PBS_JOBID", config.JobVariable)
		}
		config.AllowEnv = append(schema.AllowList{config.JobVariable}, config.AllowEnv...)
	}
	spool, err := bus.OpenSpool(filepath.Join(config.SpoolDir, name.Origin()), config.SpoolBytes)
	if err != nil {
		return nil, err
	}
	c := &collector{Config: config, kfd: kfd.FS(config.Root), proc: process.FS(config.Root), conn: conn, spool: spool, wakeUp: make(chan struct{}, 1)}
	c.chores = make(chan func())
	c.metrics = newMetrics(config.Metrics, spool, config.Interval)
	return c, nil
}

func (c *collector) drain(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return c.spool.Drain(ctx)
}

// wake asks for a scan now. It may be called from any goroutine.
func (c *collector) wake() {
	select {
	case c.wakeUp <- struct{}{}:
	default:
	}
}
