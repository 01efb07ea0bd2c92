// Package queries holds the SQL that derives everything from the reported facts.
// docs/architecture.md says what goes in which folder.
package queries

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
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

func definitions() []Script {
	scripts := append(read("install/1*.sql"), read("rules/*.sql")...)
	scripts = append(scripts, read("views/[0-7]*.sql")...)
	var hostFindings []string
	for _, file := range read("findings/hosts/*.sql") {
		hostFindings = append(hostFindings, finding(file))
	}
	scripts = append(scripts, Script{"findings/hosts",
		"CREATE OR REPLACE VIEW rules.host_finding (code, host_key, severity, basis, evidence, fix) AS\n" + strings.Join(hostFindings, "\nUNION ALL\n")})
	scripts = append(scripts, read("views/[89]*.sql")...)
	return append(scripts, read("install/9*.sql")...)
}

// Install returns what replaces the functions and views in place, to be run in one transaction.
func Install() []Script {
	return append(definitions(), Script{"the version",
		"INSERT INTO ledger.rules_version (hash) VALUES ('" + Version() + "') ON CONFLICT (only_row) DO UPDATE SET hash = excluded.hash"})
}

// Refresh returns the stages that bring the caches up to date. Each is one transaction.
// Its first script takes up to gpuledger.batch items, or gpuledger.marks marks, off a
// queue into one temporary table, and reports how many as its count of rows.
func Refresh() [][]Script {
	var stages [][]Script
	folders, _ := files.ReadDir("refresh")
	for _, folder := range folders {
		stage := read("refresh/" + folder.Name() + "/[0-8]*.sql")
		if folder.Name() == "2_jobs" {
			for _, file := range read("findings/*.sql") {
				stage = append(stage, Script{file.Name, "INSERT INTO cache.job_finding (code, job_key, severity, basis, evidence, fix)\n" + finding(file)})
			}
		}
		stages = append(stages, append(stage, read("refresh/"+folder.Name()+"/9*.sql")...))
	}
	return stages
}

// Questions returns the files that `gpuledger ask` runs.
func Questions() []Script { return read("questions/*.sql") }

var version = sync.OnceValue(func() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, definitions(), Refresh())))
})

// Version is a hash of all rules. When it changes, every cache is derived again.
func Version() string { return version() }
