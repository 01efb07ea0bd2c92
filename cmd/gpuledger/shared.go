package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"github.com/spf13/pflag"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/local"
)

// shared holds the settings that every command has, and turns them into connections.
type shared struct {
	data        string
	cluster     string
	databaseURL string
	nats        bus.Access
}

func (s *shared) addFlags(flags *pflag.FlagSet) {
	flags.String("config", "", "a YAML `file` of settings (default /etc/gpuledger/gpuledger.yaml, if it can be read)")
	flags.StringVar(&s.data, "data", "", "the data `directory` (default $XDG_STATE_HOME/gpuledger)")
	flags.StringVar(&s.cluster, "cluster", "default", "the cluster's `name`")
	flags.StringVar(&s.databaseURL, "database-url", "", "Postgres's `URL` (default: the stack in the data directory)")
	flags.StringVar(&s.nats.URL, "nats-url", "", "NATS's `URLs`, with commas between (default: the stack in the data directory)")
	flags.StringVar(&s.nats.SeedFile, "nats-credential", "", "a `file` with an nkey seed")
	flags.StringVar(&s.nats.CAFile, "nats-ca", "", "a `file` with the authority that signed NATS's certificate; makes TLS required")
}

func stateDir(name string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), name)
}

func (s *shared) dataDir() string { return cmp.Or(s.data, stateDir("gpuledger")) }

// urlFor returns the database's URL. The role matters only for the local stack, which has a password for each.
func (s *shared) urlFor(role string) (string, error) {
	if s.databaseURL != "" {
		return s.databaseURL, nil
	}
	stack, err := local.Find(s.dataDir())
	return stack.DatabaseURL(role), err
}

func (s *shared) connectDatabase(ctx context.Context, role string) (*pgx.Conn, error) {
	url, err := s.urlFor(role)
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("read --database-url: %w", err)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.RuntimeParams["jit"] = "off" // compiling the views takes longer than running them
	return pgx.ConnectConfig(ctx, config)
}

func (s *shared) connectNATS(options ...nats.Option) (*nats.Conn, error) {
	access := s.nats
	if access.URL == "" {
		stack, err := local.Find(s.dataDir())
		if err != nil {
			return nil, err
		}
		access = bus.Access{URL: stack.NATSURL()}
	}
	return bus.Connect(access, options...)
}
