package releasetest

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

func TestExportedGoNamesAreKept(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		report := apidiff.ModuleChanges(publicAPI(t, release.source), publicAPI(t, testenv.Repository(t)))
		for _, change := range report.Changes {
			if !change.Compatible {
				t.Error(change.Message)
			}
		}
	})
}

// publicAPI loads the packages that another module can import.
func publicAPI(t *testing.T, source string) *apidiff.Module {
	const ifLibrary = `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`
	libraries := runIn(t, source, "go", "list", "-f", ifLibrary, "./...")
	public := slices.DeleteFunc(strings.Fields(libraries), func(path string) bool {
		return strings.Contains(path+"/", "/internal/")
	})

	config := &packages.Config{
		Context:    t.Context(),
		Dir:        source,
		Mode:       packages.NeedName | packages.NeedTypes | packages.NeedModule,
		BuildFlags: []string{"-trimpath"},
	}
	loaded, err := packages.Load(config, public...)
	must(t, err)
	if len(loaded) == 0 || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the packages in %s cannot be loaded", source)
	}

	module := &apidiff.Module{Path: loaded[0].Module.Path}
	for _, p := range loaded {
		module.Packages = append(module.Packages, p.Types)
	}
	return module
}
