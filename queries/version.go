package queries

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/gpuledger/gpuledger/queries/internal/sqltext"
)

var version = sync.OnceValue(func() string {
	return hash(statements(slices.Concat(definitions(), slices.Concat(Refresh()...))))
})

// Version is a hash of all rules and views, apart from their comments and layout.
// A database that has another needs a migration.
func Version() string { return version() }

// stageVersions hashes the SQL of each stage, with every function and view that it can reach among the definitions.
// A stage derives history again only when its own hash changes.
func stageVersions(stages []Stage, definitions []Script) map[string]string {
	defined := map[string][]sqltext.Statement{}
	for _, statement := range statements(definitions) {
		defined[statement.Defines()] = append(defined[statement.Defines()], statement)
	}
	delete(defined, "")

	versions := map[string]string{}
	for _, s := range stages {
		reached := statements(s.Steps)
		seen := map[string]bool{}
		for next := 0; next < len(reached); next++ {
			for _, name := range reached[next].Uses() {
				if !seen[name] {
					seen[name] = true
					reached = append(reached, defined[name]...)
				}
			}
		}
		versions[s.Name] = hash(reached)[:16]
	}
	return versions
}

func statements(scripts []Script) []sqltext.Statement {
	var all []sqltext.Statement
	for _, script := range scripts {
		all = append(all, sqltext.Statements(script.SQL)...)
	}
	return all
}

func hash(statements []sqltext.Statement) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", statements)))
}
