package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v2"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func TestJSONIsFresh(t *testing.T) {
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	if stored, _ := filepath.Glob("json/*"); len(stored) != len(files) {
		t.Errorf("json/ has %v, but there are %d dashboards", stored, len(files))
	}
	for name, want := range files {
		if got, _ := os.ReadFile(name); !bytes.Equal(got, want) {
			t.Errorf("%s is stale: run go generate ./dashboards", name)
		}
	}
}

func TestProvisioningNamesTheDashboardsSource(t *testing.T) {
	var file struct {
		Datasources []struct{ UID, Type, User string }
	}
	text, _ := os.ReadFile("provisioning/datasources/gpuledger.yaml")
	if err := yaml.Unmarshal(text, &file); err != nil {
		t.Fatal(err)
	}
	want := fmt.Sprintf("[{%s %s %s}]", *source.Uid, *source.Type, local.Reader)
	if got := fmt.Sprint(file.Datasources); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// stored is a dashboard as Grafana gets it.
type stored struct {
	Title      string
	Time       struct{ From string }
	Templating struct {
		List []struct {
			Name, Type, Query string
			Multi             bool
		}
	}
	Annotations struct {
		List []struct{ Target struct{ RawSQL string } }
	}
	Panels []struct {
		Title, Description, Interval string
		Targets                      []struct{ RawSQL string }
	}
}

func readStored(t *testing.T) (boards []stored) {
	names, _ := filepath.Glob("json/*.json")
	for _, name := range names {
		var b stored
		text, _ := os.ReadFile(name)
		if err := json.Unmarshal(text, &b); err != nil {
			t.Fatal(err)
		}
		boards = append(boards, b)
	}
	return boards
}

// values holds what is chosen for each variable.
type values map[string][]string

var (
	quotedVariable = regexp.MustCompile(`\$\{(\w+):sqlstring\}`)
	timeFilter     = regexp.MustCompile(`\$__timeFilter\((\w+)\)`)
	timeGroup      = regexp.MustCompile(`\$__timeGroupAlias\((\w+), \$__interval, NULL\)`)
)

// expand does to a query what Grafana does.
// It knows only the sqlstring format, so Postgres refuses a variable in any other.
func (b stored) expand(sql, step string, chosen values) string {
	back, _ := time.ParseDuration(strings.NewReplacer("now", "", "d", "h").Replace(b.Time.From))
	if strings.HasSuffix(b.Time.From, "d") {
		back *= 24
	}
	seconds, _ := time.ParseDuration(step)
	from := time.Now().Add(back).UTC().Format("'" + time.RFC3339Nano + "'")
	to := time.Now().UTC().Format("'" + time.RFC3339Nano + "'")
	sql = strings.NewReplacer("$__timeFrom()", from, "$__timeTo()", to).Replace(sql)
	sql = timeFilter.ReplaceAllString(sql, "$1 BETWEEN "+from+" AND "+to)
	sql = timeGroup.ReplaceAllString(sql,
		fmt.Sprintf(`floor(extract(epoch FROM $1) / %v) * %[1]v AS "time"`, seconds.Seconds()))
	return quotedVariable.ReplaceAllStringFunc(sql, func(reference string) string {
		var quoted []string
		for _, value := range chosen[quotedVariable.FindStringSubmatch(reference)[1]] {
			quoted = append(quoted, "'"+strings.NewReplacer("'", "''", `"`, `\"`).Replace(value)+"'")
		}
		return strings.Join(quoted, ",")
	})
}

// choices returns the board's variables at their defaults, once for each job or host that it offers.
func (b stored) choices(s *stacktest.Stack, typed string) []values {
	all := []values{{}}
	for _, v := range b.Templating.List {
		if v.Type == "textbox" {
			all[0][v.Name] = []string{typed}
			continue
		}
		offered := s.Rows(b.expand(v.Query, "", all[0]))
		if v.Multi {
			all[0][v.Name] = offered
			continue
		}
		all[0][v.Name] = []string{""}
		for _, row := range offered {
			all = append(all, values{v.Name: {row[strings.LastIndex(row, "|")+1:]}})
		}
	}
	return all
}

func TestQueries(t *testing.T) {
	s := stacktest.Apart(t)
	for _, b := range readStored(t) {
		// Neither an empty database nor a quote in a variable is an error.
		chosen := b.choices(s, `o'brien "\`)[0]
		for _, p := range b.Panels {
			s.Rows(b.expand(p.Targets[0].RawSQL, p.Interval, chosen))
		}
	}

	s.Demo()
	t.Run("on the primary", func(t *testing.T) { showTheDemo(t, s) })
	t.Run("on a standby", func(t *testing.T) { showTheDemo(t, s.Standby()) })
	t.Run("on a hub", func(t *testing.T) { showTheDemo(t, stacktest.Hub(t, map[string]*stacktest.Stack{"demo": s})) })
}

func showTheDemo(t *testing.T, s *stacktest.Stack) {
	for _, b := range readStored(t) {
		choices := b.choices(s, "")
		for _, marks := range b.Annotations.List {
			isShown := func(chosen values) bool { return len(s.Rows(b.expand(marks.Target.RawSQL, "", chosen))) > 0 }
			if !slices.ContainsFunc(choices, isShown) {
				t.Errorf("%s marks nothing of the demo", b.Title)
			}
		}
		for _, p := range b.Panels {
			// No one job or host has everything.
			if !slices.ContainsFunc(choices, func(chosen values) bool {
				rows := s.Rows(b.expand(p.Targets[0].RawSQL, p.Interval, chosen))
				return slices.ContainsFunc(rows, func(row string) bool {
					return !strings.HasSuffix(row, "NULL") || p.Interval == "" && !strings.HasPrefix(row, "NULL")
				})
			}) {
				t.Errorf("%s: %s shows nothing of the demo", b.Title, p.Title)
			}
			if p.Description == "" {
				t.Errorf("%s: %s has no description", b.Title, p.Title)
			}
		}
	}
}
