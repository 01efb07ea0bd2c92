package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/command"
	"github.com/gpuledger/gpuledger/internal/demo/local"
)

// shared holds the settings that every command of gpuledger has, and turns them into connections.
type shared struct {
	command.Common
	databaseURL string
}

// findStack's error points to a running demo, since it is easy to forget that the demo has a directory of its own.
func (s *shared) findStack() (local.Address, error) {
	stack, err := local.Find(s.DataDir())
	if errors.Is(err, local.ErrNotRunning) && s.Data == "" {
		if _, demoErr := local.Find(demoDir()); demoErr == nil {
			err = fmt.Errorf("%w\nfor the demo that is running: export GPULEDGER_DATA=%q", err, demoDir())
		}
	}
	return stack, err
}

// urlFor returns the database's URL. Without --database-url, the local stack and a deployed server have one
// for each role.
func (s *shared) urlFor(role string) (string, error) {
	if s.databaseURL != "" {
		return s.databaseURL, checkDatabaseURL(s.databaseURL)
	}
	stack, err := s.findStack()
	if errors.Is(err, local.ErrNotRunning) && s.NATS.URL != "" {
		return s.deployedURL(role)
	}
	return stack.DatabaseURL(role), err
}

// checkDatabaseURL quotes nothing: in a malformed URL a password can end up as any part, and so in any later error.
func checkDatabaseURL(url string) error {
	config, err := pgx.ParseConfig(url)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("read a file that --database-url names: %w", unreadable)
	}
	if err != nil || hasStrayLogin(config) {
		return errors.New("--database-url is not of the form " +
			"postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full, " +
			"or has an invalid parameter; percent-encode the password, or put it in PGPASSWORD")
	}
	return nil
}

// hasStrayLogin reports whether a login has ended up in another part of the URL.
func hasStrayLogin(config *pgx.ConnConfig) bool {
	parts := append(slices.Collect(maps.Keys(config.RuntimeParams)), config.Host, config.Database)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(part, "@") })
}

// anyPooler is the query mode that works through a pooler even outside a transaction.
const anyPooler = pgx.QueryExecModeCacheDescribe

func (s *shared) connectDatabase(ctx context.Context, role string, mode pgx.QueryExecMode) (*pgx.Conn, error) {
	url, err := s.urlFor(role)
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("read --database-url: %w", err)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.DefaultQueryExecMode = mode
	return pgx.ConnectConfig(ctx, config)
}

func (s *shared) connectNATS(options ...nats.Option) (*nats.Conn, error) {
	access := s.NATS
	if access.URL == "" {
		stack, err := s.findStack()
		if err != nil {
			return nil, err
		}
		access = bus.Access{URL: stack.NATSURL()}
	}
	return bus.Connect(access, options...)
}
