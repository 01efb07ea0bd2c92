package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var rewrite = flag.Bool("update", false, "rewrite the lists of settings")

func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, allCommands(child)...)
	}
	return all
}

// A setting is a flag with one meaning, and the commands that give it that meaning.
type setting struct {
	name, meaning, initial string
	commands               []string
}

func allSettings() (settings []setting) {
	for _, cmd := range allCommands(newRoot()) {
		command := cmp.Or(strings.TrimSpace(strings.TrimPrefix(cmd.CommandPath(), "gpuledger")), "all")
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			_, meaning := pflag.UnquoteUsage(f)
			initial := strings.Trim(f.DefValue, "[]")
			i := slices.IndexFunc(settings, func(s setting) bool {
				return s.name == f.Name && s.meaning == meaning && s.initial == initial
			})
			if i >= 0 {
				settings[i].commands = append(settings[i].commands, command)
			} else if !f.Hidden && !strings.HasPrefix(command, "completion") {
				settings = append(settings, setting{f.Name, meaning, initial, []string{command}})
			}
		})
	}
	slices.SortStableFunc(settings, func(a, b setting) int { return cmp.Compare(a.name, b.name) })
	return settings
}

// keepTail checks that a file ends in the generated text, which follows a line of its own.
func keepTail(t *testing.T, path, after, generated string) {
	text, err := os.ReadFile("../../" + path)
	head, tail, found := strings.Cut(string(text), after+"\n")
	switch {
	case err != nil || !found:
		t.Fatalf("%s lacks %q: %v", path, after, err)
	case *rewrite:
		if err := os.WriteFile("../../"+path, []byte(head+after+"\n"+generated), 0o644); err != nil {
			t.Fatal(err)
		}
	case tail != generated:
		t.Errorf("%s does not list today's flags: run `go test ./cmd/gpuledger -run Settings -update`", path)
	}
}

func TestSettingsAreAllDocumented(t *testing.T) {
	var table, example strings.Builder
	var names []string
	services := []string{"all", "collect", "ingest", "serve", "run"}
	written := map[string]bool{"config": true, "once": true, "all": true} // no site wants these in its file
	for _, s := range allSettings() {
		names = append(names, s.name)
		commands := strings.Join(s.commands, ", ")
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n", s.name, commands, s.initial,
			strings.NewReplacer("|", `\|`, "*", `\*`, "$", `\$`).Replace(s.meaning))
		isService := func(command string) bool { return slices.Contains(services, command) }
		if !written[s.name] && slices.ContainsFunc(s.commands, isService) {
			written[s.name] = true
			fmt.Fprintf(&example, "\n# %s: %s\n#%s\n", commands, s.meaning, strings.TrimSpace(s.name+": "+s.initial))
		}
	}
	keepTail(t, "docs/configuration.md", "| Setting | Commands | Default | Meaning |\n|---|---|---|---|",
		table.String())
	keepTail(t, "internal/command/settings.txt", "-update`.", strings.Join(slices.Compact(names), "\n")+"\n")
	keepTail(t, "deploy/gpuledger.yaml", "# The services' settings follow, each with its default.", example.String())
}
