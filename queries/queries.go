// Package queries holds the SQL that derives everything from the reported facts.
// docs/architecture.md says what goes in which folder.
package queries

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

//go:embed install rules views findings refresh questions
var files embed.FS

// A Script is SQL to run, with the name of its file.
type Script struct {
	Name string
	SQL  string
}

// read returns the matching files in the order of their names.
func read(pattern string) []Script {
	names, _ := fs.Glob(files, pattern) // embedded files and constant patterns cannot fail
	scripts := make([]Script, len(names))
	for i, name := range names {
		text, _ := files.ReadFile(name)
		scripts[i] = Script{name, string(text)}
	}
	return scripts
}

// finding turns a finding's file into a query whose first column is its code.
func finding(file Script) string {
	code := strings.ToUpper(strings.TrimSuffix(path.Base(file.Name), ".sql"))
	return fmt.Sprintf("SELECT '%s'::text AS code, finding.* FROM (\n%s\n) finding", code, file.SQL)
}

// hostFindings joins the findings of hosts into one view.
func hostFindings() Script {
	const view = "CREATE OR REPLACE VIEW rules.host_finding\n" +
		"(code, host_key, severity, basis, evidence, fix, pci_addresses)\nAS "
	var findings []string
	for _, file := range read("findings/hosts/*.sql") {
		findings = append(findings, finding(file))
	}
	return Script{"findings/hosts", view + strings.Join(findings, "\nUNION ALL\n")}
}

// definitions returns the functions and views, each after those that it is built on.
func definitions() []Script {
	return slices.Concat(
		read("install/1*.sql"),
		read("rules/*.sql"),
		read("views/[0-7]*.sql"),
		[]Script{hostFindings()},
		read("views/[89]*.sql"),
		read("install/9*.sql"))
}

// Install returns what replaces the functions and views in place, to be run in one transaction.
func Install() []Script {
	scripts := definitions()
	versions, _ := json.Marshal(stageVersions(Stages(), scripts)) // a map of strings cannot fail
	call := fmt.Sprintf("CALL rules.set_versions('%s', '%s')", Version(), versions)
	return append(scripts, Script{"the version", call})
}

// Questions returns the files that `gpuledger ask` runs.
func Questions() []Script { return read("questions/*.sql") }
