package main

import (
	"embed"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// In these files "-- # Title" opens a query, the next comment describes it, and @name is a variable.
//
//go:embed sql
var queries embed.FS

// source is the data source of provisioning/datasources.
var source = common.DataSourceRef{Type: new("grafana-postgresql-datasource"), Uid: new("gpuledger")}

// A board is a dashboard that is being built.
type board struct {
	name      string
	builder   *dashboard.DashboardBuilder //nolint:staticcheck // older Grafanas cannot read the second schema
	variables map[string]string           // the SQL that stands for each, which always quotes it
	panels    uint32
	err       error
}

func newBoard(name, title, from string) *board {
	tags := []string{"gpuledger"}
	others := dashboard.NewDashboardLinkBuilder("gpuledger").Type(dashboard.DashboardLinkTypeDashboards).Tags(tags)
	builder := dashboard.NewDashboardBuilder(title) //nolint:staticcheck // as above
	builder.Uid("gpuledger-"+name).Tags(tags).Link(others).Time(from, "now").Timezone("utc").Refresh("5m").
		Tooltip(dashboard.DashboardCursorSyncCrosshair)
	return &board{name: name, builder: builder, variables: map[string]string{}}
}

func (b *board) build() (any, error) {
	built, err := b.builder.Build()
	return built, errors.Join(b.err, err)
}

var variable = regexp.MustCompile(`@[a-z]+`)

// query returns the SQL under a title, in Grafana's terms.
func (b *board) query(title string) (sql, description string) {
	file, err := queries.ReadFile("sql/" + b.name + ".sql")
	_, sql, found := strings.Cut(string(file), "-- # "+title+"\n")
	if !found {
		b.err = errors.Join(b.err, err, fmt.Errorf("no query is titled %q", title))
	}
	if comment, described := strings.CutPrefix(sql, "-- "); described {
		description, sql, _ = strings.Cut(comment, "\n")
	}
	sql, _, _ = strings.Cut(sql, ";\n")
	return variable.ReplaceAllStringFunc(sql, func(name string) string {
		if b.variables[name[1:]] == "" {
			b.err = errors.Join(b.err, fmt.Errorf("%q reads %s, which is no variable", title, name))
		}
		return b.variables[name[1:]]
	}), description
}

// ask adds a variable that the viewer types into a box.
func (b *board) ask(label, name string) {
	empty := dashboard.StringOrMap{String: new("")}
	b.builder.WithVariable(dashboard.NewTextBoxVariableBuilder(name).Label(label).DefaultValue(empty))
	b.variables[name] = "${" + name + ":sqlstring}"
}

// chooseKey adds a variable whose value is one key, or NULL if there is nothing to choose from.
func (b *board) chooseKey(title, name string) {
	b.builder.WithVariable(b.choices(title, name))
	b.variables[name] = "nullif(${" + name + ":sqlstring}, '')::uuid"
}

// chooseSeveral adds a variable whose value is an array, at first of all the choices.
func (b *board) chooseSeveral(title, name string) {
	all := dashboard.VariableOption{
		Text:  dashboard.StringOrArrayOfString{String: new("All")},
		Value: dashboard.StringOrArrayOfString{String: new("$__all")},
	}
	b.builder.WithVariable(b.choices(title, name).Multi(true).IncludeAll(true).Current(all))
	b.variables[name] = "ARRAY[${" + name + ":sqlstring}]::text[]"
}

func (b *board) choices(title, name string) *dashboard.QueryVariableBuilder {
	sql, _ := b.query(title)
	return dashboard.NewQueryVariableBuilder(name).Label(title).Datasource(source).
		Query(dashboard.StringOrMap{String: &sql}).
		Refresh(dashboard.VariableRefreshOnDashboardLoad).AllowCustomValue(false)
}
