package collector

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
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
	Monitors      []string          // commands, and pods as NAMESPACE/NAME, whose work on a GPU is not use
	GresConf      string            // under Root; Slurm's usual places
	KubeletSocket string            // under Root; the kubelet's usual pod-resources socket
	Probes        *net.UnixListener // a stream socket that probes connect to, closed by Run; nil for none
	Interval      time.Duration     // between scans; 1 s. All longer periods are multiples of it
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

var variablePattern = regexp.MustCompile(`^[\w*]+$`)

func (c Config) check() error {
	if _, err := os.Stat(filepath.Join(c.Root, "sys")); err != nil {
		return fmt.Errorf("the root must hold sys/ and proc/: %w", err)
	}
	if c.SpoolDir == "" || c.SpoolBytes < 0 || c.Interval < 0 {
		return errors.New("a collector needs a spool directory, and a positive spool size and interval")
	}

	subject := schema.Subject{Lane: schema.Facts, Cluster: c.Cluster, Host: c.Host, Kind: "spool"}.String()
	if _, err := schema.ParseSubject(subject); err != nil || len(subject) > 255 {
		return fmt.Errorf("cluster %.60q and host %.60q must be UTF-8, and under 220 bytes together", c.Cluster, c.Host)
	}

	for _, pattern := range c.AllowEnv {
		if !variablePattern.MatchString(pattern) {
			return fmt.Errorf("cannot collect %.60q: name a variable by letters, digits and _, with * for anything",
				pattern)
		}
	}
	if c.JobVariable != "" && (!variablePattern.MatchString(c.JobVariable) || strings.Contains(c.JobVariable, "*")) {
		return fmt.Errorf("the job variable %.60q must be the name of one variable, such as PBS_JOBID", c.JobVariable)
	}
	return checkMonitors(c.Monitors)
}
