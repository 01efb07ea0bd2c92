// Package web serves the read-only pages, which routes.go lists.
// They are rendered on the server from the public views, and work without their two scripts.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	toolkit "github.com/prometheus/exporter-toolkit/web"

	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
)

// Config is the page's settings.
type Config struct {
	DatabaseURL string
	// Token, if set, must be shown once in a link, and from then on in a cookie.
	Token string
	// WebConfig is a Prometheus web configuration file. Beyond loopback it must have TLS and a login.
	WebConfig string
	// Proxy, if set, is the login.
	Proxy Proxy
	// Timeout limits the time that one page may wait for the database. The default is 10 s.
	Timeout time.Duration
	Logger  *slog.Logger
}

// A Server has its address, and answers once Run is called.
type Server struct {
	config   Config
	listener net.Listener
	pool     *pgxpool.Pool
	admitted chan struct{}
	logins   logins
	proxies  []netip.Prefix
	secure   bool // it speaks TLS
	exposed  bool // other machines can reach it
}

// Listen takes an address. It refuses one beyond loopback unless TLS and a login are configured.
func Listen(address string, config Config) (*Server, error) {
	if config.Logger == nil {
		config.Logger = slog.Default()
	}
	if config.Timeout <= 0 {
		config.Timeout = 10 * time.Second
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("read --listen: %w", err)
	}
	if err := toolkit.Validate(config.WebConfig); err != nil {
		return nil, fmt.Errorf("read --web-config: %w", err)
	}
	s := &Server{config: config, exposed: !resolved.IP.IsLoopback(), admitted: make(chan struct{}, maxRequests)}
	if s.proxies, err = config.Proxy.ranges(); err != nil {
		return nil, err
	}
	asked := readProtection(config.WebConfig)
	s.secure = asked.TLSConfig.IsEnabled()
	if s.exposed && (!s.secure || !asked.hasLogin() && s.proxies == nil) {
		return nil, fmt.Errorf("refusing to serve on %s, which other machines can reach: "+
			"give --web-config a file with both TLS and a login, or listen on 127.0.0.1", address)
	}
	if s.pool, err = openPool(config); err != nil {
		return nil, err
	}
	if s.listener, err = net.ListenTCP("tcp", resolved); err != nil {
		s.pool.Close()
		return nil, fmt.Errorf("serve the page: %w", err)
	}
	return s, nil
}

// TryLogin fails if the database refuses the login. One that is only away may come back, and pages say so meanwhile.
func (s *Server) TryLogin(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	err := s.pool.Ping(ctx)
	if pgerror.IsRefusedLogin(err) {
		return fmt.Errorf("log in with --database-url: %w", err)
	}
	if err != nil {
		s.config.Logger.Warn("the database cannot be reached at the moment", "error", err)
	}
	return nil
}

// Origin is the server's scheme and address.
func (s *Server) Origin() string {
	if s.secure {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Link opens the page of the server at an origin, which asks for a token.
func Link(origin, token string) string {
	return origin + "/?token=" + token
}

// Run serves until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	defer s.pool.Close()
	server := &http.Server{
		Handler:        s.guard(s.identify(s.routes())),
		MaxHeaderBytes: 64 << 10,
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   s.config.Timeout + time.Minute,
		IdleTimeout:    2 * time.Minute,
	}
	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()

	logger := slog.New(warningsOnly{s.config.Logger.Handler()})
	err := toolkit.Serve(s.listener, server, &toolkit.FlagConfig{WebConfigFile: &s.config.WebConfig}, logger)
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return fmt.Errorf("serve the page: %w", err)
}

// warningsOnly drops the toolkit's greeting, which would repeat the command's.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
