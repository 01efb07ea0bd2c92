// Package monitor serves a daemon's Prometheus metrics and health.
package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/exporter-toolkit/web"
	"github.com/spf13/pflag"
)

// An Endpoint is where to serve. With no address nothing listens.
type Endpoint struct {
	address   string
	webConfig string
}

// AddFlags declares the endpoint's settings.
func (e *Endpoint) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&e.address, "metrics-listen", "",
		"the `address` for /metrics, /healthz and /readyz, such as 127.0.0.1:9871 (default none)")
	flags.StringVar(&e.webConfig, "metrics-web-config", "",
		"a Prometheus web configuration `file` with TLS and logins for that address")
}

// Watch serves while run runs. /healthz answers while the process does. /readyz answers while
// every gauge named gpuledger_*_up is 1: the broker's, and those that run registers once it is at work.
func (e *Endpoint) Watch(
	ctx context.Context, conn *nats.Conn, run func(context.Context, prometheus.Registerer) error,
) error {
	if e.address == "" {
		return run(ctx, nil)
	}
	if err := web.Validate(e.webConfig); err != nil {
		return fmt.Errorf("read --metrics-web-config: %w", err)
	}
	listener, err := net.Listen("tcp", e.address)
	if err != nil {
		return fmt.Errorf("serve metrics: %w", err)
	}

	registry := newRegistry(conn)
	server := &http.Server{
		Handler:           newRoutes(registry),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
	}
	defer server.Close()
	go func() {
		_ = web.Serve(listener, server, &web.FlagConfig{WebConfigFile: &e.webConfig}, slog.Default()) // ends with Close
	}()
	return run(ctx, registry)
}

func newRegistry(conn *nats.Conn) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(collectors.NewGoCollector())

	natsUp := prometheus.GaugeOpts{Name: "gpuledger_nats_up", Help: "1 while the broker can be reached."}
	promauto.With(registry).NewGaugeFunc(natsUp, func() float64 {
		if conn.IsConnected() {
			return 1
		}
		return 0
	})
	return registry
}

func newRoutes(registry prometheus.Gatherer) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if reason := notReady(registry); reason != "" {
			http.Error(w, reason, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return routes
}

// notReady says why the daemon is not ready, and is empty if it is.
func notReady(registry prometheus.Gatherer) (reason string) {
	families, _ := registry.Gather() // what cannot be gathered is not up
	gauges := 0
	var reasons []string
	for _, family := range families {
		name := family.GetName()
		if !strings.HasPrefix(name, "gpuledger_") || !strings.HasSuffix(name, "_up") {
			continue
		}
		gauges++
		if family.GetMetric()[0].GetGauge().GetValue() != 1 {
			reasons = append(reasons, fmt.Sprintf("%s is 0. It is %s", name, family.GetHelp()))
		}
	}
	if gauges < 2 && reasons == nil {
		return "starting"
	}
	return strings.Join(reasons, "\n")
}
