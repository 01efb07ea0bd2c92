package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fenced  = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	inline  = regexp.MustCompile("`[^`]+`|(?m)^    .*")
	quoted  = regexp.MustCompile(`"[^"$]*"|'[^']*'| #.*`)
	invoked = regexp.MustCompile("(?m)(?:^|[|&(`])\\s*(?:\\$ )?" +
		"(?:(?:sudo|srun|[A-Z_]+=\\S*) +)*(?:\\S*bin/)?gpuledger ([^|&;<>)`\n]*)")
	link     = regexp.MustCompile(`\]\(([^)#:\s]*)(?:#([^)\s]*))?\)`)
	headline = regexp.MustCompile(`(?m)^#+ (.*)`)
	unlinked = regexp.MustCompile(`[^\pL\d _-]`)
)

// checkCommands looks up each command and flag with which a script runs gpuledger, and returns how many it met.
func checkCommands(t *testing.T, where, script string) int {
	calls := invoked.FindAllStringSubmatch(quoted.ReplaceAllString(strings.ReplaceAll(script, "\\\n", " "), " x"), -1)
	for _, call := range calls {
		cmd, args, err := newRoot().Find(strings.Fields(call[1]))
		cmd.InitDefaultHelpFlag()
		if err == nil && cmd.HasSubCommands() && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
			err = fmt.Errorf("unknown command %q", args[0])
		}
		for _, arg := range args {
			if arg == "--" {
				break
			}
			if name, isFlag := strings.CutPrefix(strings.Split(arg, "=")[0], "--"); isFlag && cmd.Flag(name) == nil {
				err = fmt.Errorf("unknown flag %s", arg)
			}
		}
		if err != nil {
			t.Errorf("%s: gpuledger %s: %v", where, call[1], err)
		}
	}
	return len(calls)
}

func TestEveryHelpHasAnExample(t *testing.T) {
	for _, cmd := range allCommands(newRoot()) {
		if checkCommands(t, cmd.CommandPath(), cmd.Example) == 0 || !strings.Contains(cmd.UsageString(), "Examples:") {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}

func manual(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	top, _ := filepath.Glob("../../*.md")
	pages := map[string]string{}
	for _, path := range append(paths, top...) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Error(err)
		}
		pages[path] = string(text)
	}
	return pages
}

func TestTheManualsCommandsExist(t *testing.T) {
	met := 0
	for path, text := range manual(t) {
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			if block[1] == "sh" {
				met += checkCommands(t, path, block[2])
			}
		}
		for _, code := range inline.FindAllString(fenced.ReplaceAllString(text, ""), -1) {
			met += checkCommands(t, path, code)
		}
	}
	if met == 0 {
		t.Error("no command was found")
	}
}

func TestTheManualsLinksResolve(t *testing.T) {
	pages := manual(t)
	for path, text := range pages {
		for _, match := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			target, anchor := path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			_, err := os.Stat(target)
			hasAnchor := func(heading []string) bool {
				words := unlinked.ReplaceAllString(strings.ToLower(heading[1]), "")
				return strings.ReplaceAll(words, " ", "-") == anchor
			}
			headings := headline.FindAllStringSubmatch(pages[target], -1)
			if err != nil || (anchor != "" && !slices.ContainsFunc(headings, hasAnchor)) {
				t.Errorf("%s: %s leads nowhere", path, match[0])
			}
		}
	}
}
