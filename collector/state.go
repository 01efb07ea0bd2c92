package collector

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/wholefile"
)

// A State is what a collector could read at its last scan.
type State struct {
	PID     int               `json:"pid"`
	Cluster string            `json:"cluster"`
	Host    string            `json:"host"`
	Agents  int               `json:"agents"`
	Sources map[string]string `json:"sources"` // each one's error, which is empty if it had none
}

const stateFile = "state.json"

func (c *collector) state(sources []*watched) State {
	state := State{PID: os.Getpid(), Cluster: c.Cluster, Host: c.Host, Sources: map[string]string{}}
	if c.topology.current != nil {
		state.Agents = len(c.topology.current.Agents)
	}
	for _, w := range sources {
		state.Sources[w.name] = ""
		if failure := w.failures.open; failure != nil {
			state.Sources[w.name] = failure.Error
		}
	}
	return state
}

// saveState keeps the state in the spool, where `gpuledger check` finds it. A failure is tried again at the next scan.
func (c *collector) saveState(state State) {
	if state.Agents == c.saved.Agents && maps.Equal(state.Sources, c.saved.Sources) {
		return
	}

	text, _ := json.Marshal(state) // it has only numbers and text
	if wholefile.Write(filepath.Join(c.spoolDir, stateFile), text, 0o600) == nil {
		c.saved = state
	}
}

// SavedStates returns those of the collectors that use a spool directory. One that was killed has left its own behind.
func SavedStates(spoolDir string) (states []State, err error) {
	spools, err := os.ReadDir(spoolDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, spool := range spools {
		var state State
		text, err := os.ReadFile(filepath.Join(spoolDir, spool.Name(), stateFile))
		if err == nil && json.Unmarshal(text, &state) == nil {
			states = append(states, state)
		}
	}
	return states, err
}

// TrialState scans once with this process's rights, and sends nothing.
func TrialState(config Config) (State, error) {
	scratch, err := os.MkdirTemp("", "gpuledger-trial-")
	if err != nil {
		return State{}, err
	}
	defer os.RemoveAll(scratch)
	config.SpoolDir = scratch
	config.Once = true
	config.Logger = slog.New(slog.DiscardHandler)

	c, err := open(new(nats.Conn), config.Defaults())
	if err != nil {
		return State{}, err
	}
	defer c.spool.Close()
	c.resends = new(bus.Resends)

	sources := c.sources()
	defer closeAll(sources)
	c.scanAll(&scan{last: true, timeout: 10 * time.Second}, sources)
	return c.state(sources), nil
}
