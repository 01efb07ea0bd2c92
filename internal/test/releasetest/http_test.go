package releasetest

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func (d deployment) get(service, path string) (body string, found bool) {
	response, err := http.Get(d.origins[service] + path)
	must(d.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(d.T, err)
	return string(text), response.StatusCode == http.StatusOK
}

// metrics lists each service's own metrics, with their types and labels.
func (d deployment) metrics() []string {
	var found []string
	for _, service := range []string{"ingest", "collect"} {
		text, _ := d.get(service, "/metrics")
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(text))
		must(d.T, err)

		for name, family := range families {
			if !strings.HasPrefix(name, "gpuledger_") {
				continue
			}
			metric := service + " " + name
			found = append(found, metric+" "+family.GetType().String())
			for _, series := range family.GetMetric() {
				for _, label := range series.GetLabel() {
					found = append(found, metric+" "+label.GetName())
					if label.GetName() != "script" { // its values name files of the source, which may move
						found = append(found, metric+" "+label.GetName()+"="+label.GetValue())
					}
				}
			}
		}
	}
	return found
}

var routePattern = regexp.MustCompile(`\.Handle(?:Func)?\("GET (/[^"]*)"`)

// routedPaths returns a path for each route in a release's source. A server cannot be asked for its routes.
func routedPaths(t *testing.T, source string) []string {
	examples := strings.NewReplacer("{$}", "", "{job}", jobID, "{host}", hostName, "{file}", "page.css")
	var paths []string
	for _, name := range filesIn(t, source) {
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			continue
		}
		text, err := fs.ReadFile(os.DirFS(source), name)
		must(t, err)
		for _, route := range routePattern.FindAllStringSubmatch(string(text), -1) {
			example := examples.Replace(route[1])
			if strings.Contains(example, "{") {
				t.Fatalf("route %s needs an example for its wildcard", route[1])
			}
			paths = append(paths, example)
		}
	}
	return paths
}

// answered lists which service answers which of the paths.
func (d deployment) answered(paths []string) []string {
	var found []string
	for service := range d.origins {
		for _, path := range paths {
			_, isAnswered := d.get(service, path)
			if isAnswered {
				found = append(found, service+" "+path)
			}
		}
	}
	return found
}
