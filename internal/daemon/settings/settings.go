// Package settings makes every flag also a GPULEDGER_* variable and a key of one YAML file.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const prefix = "GPULEDGER_"

// DefaultFile holds the settings unless --config names another.
const DefaultFile = "/etc/gpuledger/gpuledger.yaml"

// otherVariable matches what is no setting: the variables that the probe and tests read,
// and those that Kubernetes sets in every pod for a Service whose name starts with gpuledger.
var otherVariable = regexp.MustCompile(`^GPULEDGER_(` +
	`PROBE_(ALL|BUDGET_PPM|KEEP)=|TEST_|` +
	`(\w+_)?(SERVICE_(HOST|PORT)|PORT_\d+_|PORT=tcp://))`)

// Apply gives each flag of cmd that is not on the command line its value from the
// environment or else the file. A name that neither a command nor others knows is an error.
func Apply(cmd *cobra.Command, others ...string) error {
	known := slices.DeleteFunc(append(names(cmd.Root()), others...), func(name string) bool {
		return name == "help" || name == "version"
	})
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
		value := variables[flag.Name]
		source := Variable(flag.Name)
		if value == "" {
			value = file[flag.Name]
			source = flag.Name + " in " + cmp.Or(path, DefaultFile)
		}
		if value != "" && !flag.Changed {
			if fault := cmd.Flags().Set(flag.Name, normalize(flag, value)); fault != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", source, fault))
			}
		}
	})
	return err
}

var yamlBooleans = map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}

// normalize accepts YAML's words for a switch, and spaces after a list's commas.
func normalize(flag *pflag.Flag, value string) string {
	switch flag.Value.Type() {
	case "bool":
		return cmp.Or(yamlBooleans[strings.ToLower(value)], value)
	case "stringSlice":
		return strings.ReplaceAll(value, ", ", ",")
	}
	return value
}

// Variable is the name that a flag has in the environment.
func Variable(name string) string {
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
		case ours && !otherVariable.MatchString(entry):
			nearest := Variable(Nearest(flagName(key), known))
			return nil, fmt.Errorf("%s is not a setting: did you mean %s?", name, nearest)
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
	var flags []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, flag.Name) })
	name, _, _ := strings.Cut(cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), "=")
	return fmt.Errorf("%s has no flag %q: did you mean --%s?", cmd.CommandPath(), name, Nearest(flagName(name), flags))
}

// Nearest returns the known name that is most like a mistyped one.
func Nearest(name string, known []string) string {
	return slices.MaxFunc(known, func(a, b string) int {
		return cmp.Compare(levenshtein.Match(name, a, nil), levenshtein.Match(name, b, nil))
	})
}
