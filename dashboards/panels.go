package main

import (
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// A panel is what the SDK's builders of panels have in common.
type panel[P any] interface {
	cog.Builder[dashboard.Panel]
	Id(uint32) P
	Title(string) P
	Description(string) P
	Span(uint32) P
	Datasource(common.DataSourceRef) P
	WithTarget(cog.Builder[variants.Dataquery]) P
}

func add[P panel[P]](b *board, p P, title string, width uint32, format string) {
	sql, description := b.query(title)
	// The SDK has no builder for a Postgres query.
	target := variants.UnknownDataquery{"refId": "A", "datasource": source, "editorMode": "code", "rawQuery": true, "format": format, "rawSql": sql}
	b.panels++
	b.builder.WithPanel(p.Id(b.panels).Title(title).Description(description).Span(width).Datasource(source).
		WithTarget(variants.NewUnknownDataqueryBuilderFromObject(target)))
}

// figures shows each column of one row as a large number.
func (b *board) figures(title string, width uint32, unit string) {
	add(b, stat.NewPanelBuilder().Height(4).Unit(unit).NoValue("unknown").
		ColorMode(common.BigValueColorModeNone).GraphMode(common.BigValueGraphModeNone).TextMode(common.BigValueTextModeValueAndName).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"last"})), title, width, "table")
}

func (b *board) chart(title string, width uint32, leastStep, unit string) {
	add(b, timeseries.NewPanelBuilder().Height(9).Unit(unit).Min(0).Interval(leastStep).
		LineInterpolation(common.LineInterpolationStepAfter).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)),
		title, width, "time_series")
}

// table formats columns by their names. A key is hidden, and makes its job or host a link.
func (b *board) table(title string, width, height uint32) {
	set := func(property string, value any) []dashboard.DynamicConfigValue {
		return []dashboard.DynamicConfigValue{{Id: property, Value: value}}
	}
	link := func(title, url string) []dashboard.DynamicConfigValue {
		return set("links", []map[string]string{{"title": title, "url": url}})
	}
	p := table.NewPanelBuilder().Height(height).Inspect(true)
	sql, _ := b.query(title)
	for _, column := range []struct {
		mention, pattern string
		properties       []dashboard.DynamicConfigValue
	}{
		{"_bytes", ".*_bytes", set("unit", units.BytesIEC)},
		{"_ns", ".*_ns", set("unit", units.Nanoseconds)},
		{"share", "share", set("unit", units.PercentUnit)},
		{"_key,", ".*_key", append(set("custom.hidden", true), set("custom.hideFrom.viz", true)...)}, // Grafana has had both names
		{"job_key,", "job_id", link("Post-mortem", "/d/gpuledger-job?var-id=${__value.raw:percentencode}&var-job=${__data.fields.job_key}&${__url_time_range}")},
		{"host_key,", "host", link("Host", "/d/gpuledger-host?var-host=${__data.fields.host_key}&${__url_time_range}")},
	} {
		if strings.Contains(sql, column.mention) {
			p.OverrideByRegexp("/^"+column.pattern+"$/", column.properties)
		}
	}
	add(b, p, title, width, "table")
}
