package endtoend

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/demo/local"
)

var (
	liveBlock = regexp.MustCompile("(?ms)^ *```(sql|console)\n(.*?)^ *```")
	// A command starts at a prompt, and goes on within quotes and after a backslash or a pipe. Other lines are output.
	prompted = regexp.MustCompile(`(?m)^ *\$ ((?:"(?:[^"\\]|\\(?s:.))*"|'[^']*'|\\(?s:.)|\|\n| #.*|[^\n])+)`)
)

// Blocks marked sql run as the reader, and those marked console in bash, each page in a directory of its own.
func TestTheManualRunsAgainstTheDemo(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s = s.with("GPULEDGER_DATA="+s.path(dataDir), "USER=test")
	s.start("gpuledger", "demo").await("simulated")
	s.wait()
	db, err := pgx.Connect(t.Context(), s.stack().DatabaseURL(local.Reader))
	s.must(err)
	defer db.Close(context.Background())

	pages, _ := filepath.Glob(s.repository("docs/*.md"))
	top, _ := filepath.Glob(s.repository("*.md"))
	ran := map[string]int{}
	for _, page := range append(pages, top...) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			s := s.in(t)
			s.home = t.TempDir()
			s.symlink(s.binary, "bin/gpuledger")
			for _, block := range liveBlock.FindAllStringSubmatch(s.read(page), -1) {
				ran[block[1]]++
				if block[1] == "sql" {
					if _, err := db.Exec(t.Context(), block[2]); err != nil {
						t.Errorf("%v in\n%s", err, block[2])
					}
					continue
				}
				var script strings.Builder
				for _, command := range prompted.FindAllStringSubmatch(block[2], -1) {
					script.WriteString(command[1] + "\n")
				}
				limit := fmt.Sprint(hangLimit.Seconds())
				output, err := s.try("timeout", limit, "bash", "-eo", "pipefail", "-c", script.String())
				if err != nil || script.Len() == 0 {
					t.Errorf("%v in\n%s\n%s", err, block[2], output)
				}
			}
		})
	}
	if ran["sql"] == 0 || ran["console"] == 0 {
		t.Errorf("blocks found: %v", ran)
	}
}
