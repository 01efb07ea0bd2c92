// Package settings makes every flag also a GPULEDGER_* variable and a key of one YAML file.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const (
	prefix      = "GPULEDGER_"
	defaultFile = "/etc/gpuledger/gpuledger.yaml"
)

// Variables with these beginnings are not settings: the first are read by the probe, the second by tests.
var otherVariables = []string{prefix + "PROBE_", prefix + "TEST_"}

// Apply gives each flag of cmd that is not on the command line its value from the
// environment or else the file. A name that no command knows is an error.
func Apply(cmd *cobra.Command) error {
	known := names(cmd.Root())
	variables, err := fromEnvironment(known)
	if err != nil {
		return err
	}
	path, _ := cmd.Flags().GetString("config")
	path = cmp.Or(path, variables["config"])
	file, err := fromFile(path, known)
	if err != nil {
		return err
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		value, source := variables[flag.Name], variable(flag.Name)
		if value == "" {
			value, source = file[flag.Name], flag.Name+" in "+cmp.Or(path, defaultFile)
		}
		if value != "" && !flag.Changed {
			if fault := cmd.Flags().Set(flag.Name, value); fault != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", source, fault))
			}
		}
	})
	return err
}

func variable(name string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func flagName(key string) string { return strings.ToLower(strings.ReplaceAll(key, "_", "-")) }

func names(cmd *cobra.Command) []string {
	var found []string
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { found = append(found, flag.Name) })
	for _, child := range cmd.Commands() {
		found = append(found, names(child)...)
	}
	return found
}

func fromEnvironment(known []string) (map[string]string, error) {
	values := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		key, ours := strings.CutPrefix(name, prefix)
		switch {
		case ours && slices.Contains(known, flagName(key)):
			values[flagName(key)] = value
		case ours && !slices.ContainsFunc(otherVariables, func(other string) bool { return strings.HasPrefix(name, other) }):
			return nil, fmt.Errorf("%s is not a setting: did you mean %s?", name, variable(nearest(flagName(key), known)))
		}
	}
	return values, nil
}

func fromFile(path string, known []string) (map[string]string, error) {
	file := viper.New()
	file.SetConfigFile(cmp.Or(path, defaultFile))
	file.SetConfigType("yaml")
	// The default file may hold secrets and be closed to users, who can still run their jobs under the probe.
	if err := file.ReadInConfig(); path == "" && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the settings in %s: %w", file.ConfigFileUsed(), err)
	}
	values := map[string]string{}
	for _, key := range slices.Sorted(slices.Values(file.AllKeys())) {
		name := flagName(key)
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%s: %q is not a setting: did you mean %s?", file.ConfigFileUsed(), key, nearest(name, known))
		}
		if _, twice := values[name]; twice {
			return nil, fmt.Errorf("%s: %s is set twice, in two spellings", file.ConfigFileUsed(), name)
		}
		if values[name] = file.GetString(key); values[name] == "" {
			values[name] = strings.Join(file.GetStringSlice(key), ",")
		}
	}
	return values, nil
}

// ExplainFlag adds the nearest valid flag to the error about an unknown one.
func ExplainFlag(cmd *cobra.Command, err error) error {
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) {
		return err
	}
	flags := map[string]bool{}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags[flag.Name] = true })
	return fmt.Errorf("%w: did you mean --%s?", err, nearest(unknown.GetSpecifiedName(), slices.Sorted(maps.Keys(flags))))
}

func nearest(name string, known []string) string {
	return slices.MaxFunc(known, func(a, b string) int {
		return cmp.Compare(levenshtein.Match(name, a, nil), levenshtein.Match(name, b, nil))
	})
}
