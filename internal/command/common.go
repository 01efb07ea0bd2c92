package command

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/settings"
)

// Common holds the settings that every command has.
type Common struct {
	Data    string
	Cluster string
	NATS    bus.Access

	config string
}

func (c *Common) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.config, "config", "",
		"a YAML `file` of settings (default "+settings.DefaultFile+", if it can be read)")
	flags.StringVar(&c.Data, "data", "", "the data `directory` (default $XDG_STATE_HOME/gpuledger)")
	flags.StringVar(&c.Cluster, "cluster", "default", "the cluster's `name`")
	flags.StringVar(&c.NATS.URL, "nats-url", "",
		"NATS's `URLs`, with commas between (default: the stack in the data directory)")
	flags.StringVar(&c.NATS.SeedFile, "nats-credential", "", "a `file` with an nkey seed")
	flags.StringVar(&c.NATS.CAFile, "nats-ca", "",
		"a `file` with the authority that signed NATS's certificate; makes TLS required")
}

// StateDir falls back on the system's place, as a service may have no home.
func StateDir(name string) string {
	state := "/var/lib"
	if home, err := os.UserHomeDir(); err == nil {
		state = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), state), name)
}

// ConfigFile is --config, or its default.
func (c *Common) ConfigFile() string { return cmp.Or(c.config, settings.DefaultFile) }

// DataDir is --data, or its default.
func (c *Common) DataDir() string { return cmp.Or(c.Data, StateDir("gpuledger")) }

// SpoolDir is where the messages of a collector or a watcher wait for the broker.
func (c *Common) SpoolDir() string { return filepath.Join(c.DataDir(), "spool") }
