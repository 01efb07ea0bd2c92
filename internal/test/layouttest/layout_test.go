package layouttest

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

const module = "github.com/gpuledger/gpuledger/"

// floors lists the folders from the top down. A package may import its own folder's packages and those of lower floors.
// So only tests import internal/test, and only they and the commands import internal/demo.
var floors = [][]string{
	{"internal/test"},
	{"cmd", "dashboards"},
	{"internal/command"},
	{"internal/demo", "internal/check"},
	{"internal/read"},
	{"collector", "ingest", "probe", "internal/importer", "internal/scheduler"},
	{"internal/refresh", "internal/hub"},
	{"internal/bus"},
	{"internal/daemon"},
	{"migrations"},
	{"schema", "queries"},
	{"internal/text"},
}

// locate returns the folder that holds a package and how far below the top it is, or no folder.
func locate(pkg string) (folder string, depth int) {
	for depth, folders := range floors {
		for _, folder := range folders {
			if strings.HasPrefix(pkg+"/", module+folder+"/") {
				return folder, depth
			}
		}
	}
	return "", 0
}

func TestEveryImportPointsDown(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		pkg, imports, _ := strings.Cut(line, " ")
		folder, depth := locate(pkg)
		if folder == "" {
			t.Errorf("%s is on no floor", pkg)
			continue
		}

		for imported := range strings.FieldsSeq(imports) {
			otherFolder, otherDepth := locate(imported)
			if otherFolder != "" && otherFolder != folder && otherDepth <= depth {
				t.Errorf("%s imports %s, but %s is not below %s", pkg, imported, otherFolder, folder)
			}
		}
	}
}

func TestUnwantedDependenciesStayOut(t *testing.T) {
	for _, rule := range []struct{ pkg, unwanted, reason string }{
		{"./cmd/gpuledger", "github.com/apache/arrow/go/v17/arrow/compute", "it would be a fifth of the binary's code"},
		{"./cmd/gpuledger-collect", "github.com/jackc/pgx/v5", "a node has no access to the database"},
		{"./cmd/gpuledger-collect", "github.com/nats-io/nats-server/v2/server", "a node runs no broker"},
	} {
		if slices.Contains(strings.Fields(goList(t, "-deps", rule.pkg)), rule.unwanted) {
			t.Errorf("%s must not depend on %s: %s", rule.pkg, rule.unwanted, rule.reason)
		}
	}
}

func goList(t *testing.T, args ...string) string {
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	cmd.Dir = testenv.Repository(t)
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	if err != nil || len(output) == 0 {
		t.Fatalf("%q listed nothing: %v", cmd.Args, err)
	}
	return string(output)
}
