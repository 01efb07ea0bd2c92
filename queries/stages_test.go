package queries

import (
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/queries/internal/sqltext"
)

func TestEachFileOfTheRefreshIsInItsStageOnce(t *testing.T) {
	var declared []string
	for _, s := range Stages() {
		for _, script := range append([]Script{s.Tables, s.Take}, s.Steps...) {
			if strings.HasPrefix(script.Name, "refresh/") {
				declared = append(declared, script.Name)
			}
		}
	}
	slices.Sort(declared)

	present, _ := fs.Glob(files, "refresh/*/*")
	if !slices.Equal(declared, present) {
		t.Errorf("stages.go declares\n%v\nand the folders hold\n%v", declared, present)
	}
}

var (
	header       = regexp.MustCompile(`(?m)^-- Reads: +((?s).*?)\n-- Writes: (.*(?:\n-- {9}.*)*)`)
	listedName   = regexp.MustCompile(`[\w.]+`)
	workingTable = regexp.MustCompile(`CREATE TEMP TABLE IF NOT EXISTS (\w+)`)
	publicView   = regexp.MustCompile(`CREATE OR REPLACE VIEW (\w+) `)
	storedName   = regexp.MustCompile(`^(ledger|cache|rules)\.`)
)

func firstGroups(pattern *regexp.Regexp, scripts ...Script) []string {
	var names []string
	for _, script := range scripts {
		for _, match := range pattern.FindAllStringSubmatch(script.SQL, -1) {
			names = append(names, match[1])
		}
	}
	return names
}

// touched returns the tables and views that a script selects from, and those that it changes.
func touched(script Script, isRelation func(string) bool) (reads, writes []string) {
	for _, statement := range sqltext.Statements(script.SQL) {
		var rest sqltext.Statement
		for i, word := range statement {
			before := strings.Join(statement[max(i-2, 0):i], " ")
			isTarget := before == "insert into" || before == "delete from" || strings.HasSuffix(before, "update")
			isCalled := i+1 < len(statement) && statement[i+1] == "("
			if isTarget && isRelation(word) {
				writes = append(writes, word)
			}
			if isTarget || isCalled && strings.HasPrefix(word, "rules.") {
				word = "neither"
			}
			rest = append(rest, word)
		}
		reads = append(reads, slices.DeleteFunc(rest.Relations(), func(name string) bool { return !isRelation(name) })...)
	}
	return reads, writes
}

func asSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func TestEachStepSaysWhatItReadsAndWrites(t *testing.T) {
	owners := map[string]string{}
	for _, s := range Stages() {
		tables := firstGroups(workingTable, s.Tables)
		for _, table := range tables {
			if other := owners[table]; other != "" {
				t.Errorf("the stages %s and %s both have a table %s", other, s.Name, table)
			}
			owners[table] = s.Name
		}

		known := append(firstGroups(publicView, definitions()...), tables...)
		isRelation := func(name string) bool { return storedName.MatchString(name) || slices.Contains(known, name) }

		for _, script := range append([]Script{s.Take}, s.Steps...) {
			if !strings.HasPrefix(script.Name, "refresh/") {
				continue
			}
			said := header.FindStringSubmatch(script.SQL)
			if said == nil {
				t.Errorf("%s has no lines Reads and Writes", script.Name)
				continue
			}

			reads, writes := touched(script, isRelation)
			if got := listedName.FindAllString(said[1], -1); !slices.Equal(asSet(got), asSet(reads)) {
				t.Errorf("%s says that it reads %v, and reads %v", script.Name, asSet(got), asSet(reads))
			}
			for _, needed := range script.Needs() {
				if !slices.Contains(reads, needed) || !slices.Contains(tables, needed) {
					t.Errorf("%s needs %q, which is no working table that it reads", script.Name, needed)
				}
			}
			if got := listedName.FindAllString(said[2], -1); !slices.Equal(asSet(got), asSet(writes)) {
				t.Errorf("%s says that it writes %v, and writes %v", script.Name, asSet(got), asSet(writes))
			}
		}
	}
}

func TestAStagesVersionFollowsWhatItRuns(t *testing.T) {
	cases := []struct{ change, old, new, stages string }{
		{"a comment", "-- A minimum cannot be", "-- No minimum can be", ""},
		{"a comment in a function", "-- XNACK needs", "-- It's known that XNACK needs", ""},
		{"layout", "\nFROM ", "\n\n  FROM\t", ""},
		{"letter case", "SELECT", "select", ""},
		{"a view's description", "Each host, and the health", "Each host and the health", ""},
		{"a view that no stage reads", "octet_length(payload)", "length(payload)", ""},
		{"a finding", "more GPUs were slow too", "more were slow too", "jobs"},
		{"spaces in a fix", "  # needs Cores=", " # needs Cores=", "jobs"},
		{"a function of a function", "'is not a GPU number'", "'is no GPU number'", "facts"},
		{"an aggregate's step", "FOR n IN 1..16 LOOP", "FOR n IN 1..17 LOOP", "hosts"},
		{"a public view", "f.code <> 'partial'", "f.code <> 'other'", "hosts jobs"},
		{"a rule that all use", "(moment_ns - uptime_ns) / 1000", "(moment_ns - uptime_ns) / 999", "facts hosts jobs"},
	}
	before := stageVersions(Stages(), definitions())

	for _, c := range cases {
		found := false
		edit := func(scripts []Script) []Script {
			for i, script := range scripts {
				found = found || strings.Contains(script.SQL, c.old)
				scripts[i].SQL = strings.ReplaceAll(script.SQL, c.old, c.new)
			}
			return scripts
		}
		stages := Stages()
		for _, s := range stages {
			edit(s.Steps)
		}
		after := stageVersions(stages, edit(definitions()))

		maps.DeleteFunc(after, func(stage, version string) bool { return version == before[stage] })
		if got := strings.Join(slices.Sorted(maps.Keys(after)), " "); !found || got != c.stages {
			t.Errorf("%s (found: %t) changes the stages %q, not %q", c.change, found, got, c.stages)
		}
	}
}
