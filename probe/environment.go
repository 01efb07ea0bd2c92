package probe

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/internal/bus/probesocket"
)

// The defaults, which src/settings.c also uses for a probe that is preloaded by hand.
const (
	DefaultBudget = 1.0
	DefaultKeep   = 2
)

// Config says how a job is probed.
type Config struct {
	Library string  // the built probe
	Socket  string  // where the collector listens
	All     bool    // time and keep every launch, whatever it costs
	Budget  float64 // the percentage of the job's time that timing may cost
	Keep    int     // timed launches kept one by one, a second and GPU
}

// Environment returns environ with the probe loaded ahead of whatever it already preloads.
func (c Config) Environment(environ []string) ([]string, error) {
	// Absolute, as the job may change its directory.
	library, err := filepath.Abs(c.Library)
	if err != nil {
		return nil, err
	}
	socket, err := filepath.Abs(c.Socket)
	switch {
	case err != nil:
		return nil, err
	case strings.ContainsAny(library, " :"):
		return nil, fmt.Errorf("preload %q: LD_PRELOAD cannot hold a path with a space or colon: put the probe elsewhere", library)
	case len(socket) > probesocket.MaxPath:
		return nil, fmt.Errorf("the probe's socket %s is longer than %d bytes: choose a shorter path", socket, probesocket.MaxPath)
	case !(c.Budget >= 0.0001 && c.Budget <= 100):
		return nil, fmt.Errorf("the probe's budget is %v: give a percentage from 0.0001 to 100", c.Budget)
	case c.Keep < 0 || c.Keep > 1e6:
		return nil, fmt.Errorf("launches to keep a second is %d: give a number from 0 to 1000000", c.Keep)
	}
	preload, all := []string{library}, 0
	if c.All {
		all = 1
	}
	kept := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		if name == "LD_PRELOAD" {
			for other := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ' ' || r == ':' }) {
				// A second probe, from an outer run, would count everything twice.
				if other != library && filepath.Base(other) != LibraryName {
					preload = append(preload, other)
				}
			}
		}
		return slices.Contains(variables, name)
	})
	for i, value := range []any{strings.Join(preload, ":"), socket, all, int(math.Round(c.Budget * 1e4)), c.Keep} {
		kept = append(kept, fmt.Sprintf("%s=%v", variables[i], value))
	}
	return kept, nil
}

var variables = []string{"LD_PRELOAD", "GPULEDGER_PROBE_SOCKET", "GPULEDGER_PROBE_ALL", "GPULEDGER_PROBE_BUDGET_PPM", "GPULEDGER_PROBE_KEEP"}
