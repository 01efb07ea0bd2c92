package releasetest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	commandList = regexp.MustCompile(`(?m)^\S.*Commands:\n((?:  .*\n)+)`)
	flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)
)

func TestCommandsAndFlagsAreKept(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		expectKept(t, "commands and flags", newProgram(t, release).usage(), newProgram(t, today(t)).usage())
	})
}

// usage lists a command and all below it, each alone and with each of its flags, as their help does.
func (p program) usage(command ...string) []string {
	help := p.run(slices.Concat(command, []string{"--help"})...)
	name := strings.Join(slices.Concat([]string{"gpuledger"}, command), " ")
	found := []string{name}

	_, flags, _ := strings.Cut(help, "\nFlags:\n")
	for _, match := range flagLine.FindAllStringSubmatch(flags, -1) {
		short, long := match[1], match[2]
		found = append(found, name+" "+long)
		if short != "" {
			found = append(found, name+" "+short)
		}
	}

	for _, list := range commandList.FindAllStringSubmatch(help, -1) {
		for line := range strings.Lines(list[1]) {
			child := strings.Fields(line)[:1]
			found = append(found, p.usage(slices.Concat(command, child)...)...)
		}
	}
	return found
}

func TestSettingsAreKept(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		old := newProgram(t, release)
		var names []string
		for _, usage := range old.usage() {
			_, name, isFlag := strings.Cut(usage, " --")
			if isFlag && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		expectKept(t, "settings", old.acceptedSettings(names), newProgram(t, today(t)).acceptedSettings(names))
	})
}

// acceptedSettings tries each name as a variable and as a key of the file. Any command refuses one that none knows.
func (p program) acceptedSettings(names []string) []string {
	var accepted []string
	file := filepath.Join(p.data, "settings.yaml")
	for _, name := range names {
		variable := "GPULEDGER_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		if p.with(variable+"=").command("version", "--config", os.DevNull).Run() == nil {
			accepted = append(accepted, variable)
		}

		must(p.T, os.WriteFile(file, []byte(name+":\n"), 0o600))
		if p.command("version", "--config", file).Run() == nil {
			accepted = append(accepted, name+" in the file")
		}
	}
	return accepted
}
