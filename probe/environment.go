package probe

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/internal/bus/probesocket"
)

// The defaults, which src/base/settings.c also uses for a probe that is preloaded by hand.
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

// Environment returns environ with the probe loaded ahead of whatever it already preloads,
// also in the job's Apptainer containers.
func (c Config) Environment(environ []string) ([]string, error) {
	// Absolute, as the job may change its directory.
	library, err := filepath.Abs(c.Library)
	if err != nil {
		return nil, err
	}
	socket, err := filepath.Abs(c.Socket)
	if err != nil {
		return nil, err
	}
	c.Library = library
	c.Socket = socket
	if err := c.check(); err != nil {
		return nil, err
	}

	all := 0
	if c.All {
		all = 1
	}
	settings := []string{
		fmt.Sprintf("GPULEDGER_PROBE_ALL=%d", all),
		fmt.Sprintf("GPULEDGER_PROBE_BUDGET_PPM=%.0f", math.Round(c.Budget*1e4)),
		fmt.Sprintf("GPULEDGER_PROBE_KEEP=%d", c.Keep),
	}
	loading := []string{
		"LD_PRELOAD=" + strings.Join(preloads(c.Library, environ), ":"),
		"ASAN_OPTIONS=" + sanitizerOptions(environ),
		"GPULEDGER_PROBE_SOCKET=" + c.Socket,
	}
	ours := slices.Concat(loading, settings, c.forApptainer(environ, settings))
	others := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		return slices.ContainsFunc(ours, func(our string) bool { return nameOf(our) == nameOf(entry) })
	})
	return append(others, ours...), nil
}

func (c Config) check() error {
	switch {
	case strings.ContainsAny(c.Library, " :"):
		return fmt.Errorf("preload %q: LD_PRELOAD cannot hold a path with a space or colon: put the probe elsewhere",
			c.Library)
	case len(c.Socket) > probesocket.MaxPath:
		return fmt.Errorf("the probe's socket %s is longer than %d bytes: choose a shorter path",
			c.Socket, probesocket.MaxPath)
	case !(c.Budget >= 0.0001 && c.Budget <= 100):
		return fmt.Errorf("the probe's budget is %v: give a percentage from 0.0001 to 100", c.Budget)
	case c.Keep < 0 || c.Keep > 1e6:
		return fmt.Errorf("launches to keep a second is %d: give a number from 0 to 1000000", c.Keep)
	}
	return nil
}

// preloads lists the probe, and then what environ already preloads.
func preloads(library string, environ []string) []string {
	paths := []string{library}
	isSeparator := func(r rune) bool { return r == ' ' || r == ':' }
	for other := range strings.FieldsFuncSeq(valueOf(environ, "LD_PRELOAD"), isSeparator) {
		// A second probe, from an outer run, would count everything twice.
		if other != library && filepath.Base(other) != LibraryName {
			paths = append(paths, other)
		}
	}
	return paths
}

// sanitizerOptions adds what AddressSanitizer needs to start behind the probe. src/wrappers/sanitizer.c says why.
func sanitizerOptions(environ []string) string {
	const anyOrder = "verify_asan_link_order=0"
	if own := valueOf(environ, "ASAN_OPTIONS"); own != "" {
		return own + ":" + anyOrder
	}
	return anyOrder
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

func valueOf(environ []string, name string) string {
	for _, entry := range environ {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}
