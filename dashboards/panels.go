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
	b.panels++
	b.builder.WithPanel(p.Id(b.panels).Title(title).Description(description).Span(width).Datasource(source).
		WithTarget(target(sql, format)))
}

// The SDK has no builder for a Postgres query.
func target(sql, format string) cog.Builder[variants.Dataquery] {
	return variants.NewUnknownDataqueryBuilderFromObject(variants.UnknownDataquery{
		"refId": "A", "datasource": source, "editorMode": "code", "rawQuery": true, "format": format, "rawSql": sql,
	})
}

// figures shows each column of one row as a large number.
func (b *board) figures(title string, width uint32, unit string) {
	p := stat.NewPanelBuilder().Height(4).Unit(unit).NoValue("unknown").
		ColorMode(common.BigValueColorModeNone).
		GraphMode(common.BigValueGraphModeNone).
		TextMode(common.BigValueTextModeValueAndName).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"last"}))
	add(b, p, title, width, "table")
}

func (b *board) chart(title string, width uint32, leastStep, unit string) {
	tooltip := common.NewVizTooltipOptionsBuilder().
		Mode(common.TooltipDisplayModeMulti).
		Sort(common.SortOrderDescending)
	legend := common.NewVizLegendOptionsBuilder().
		ShowLegend(true).
		DisplayMode(common.LegendDisplayModeList).
		Placement(common.LegendPlacementBottom)
	p := timeseries.NewPanelBuilder().Height(9).Unit(unit).Min(0).Interval(leastStep).
		LineInterpolation(common.LineInterpolationStepAfter).Tooltip(tooltip).Legend(legend)
	add(b, p, title, width, "time_series")
}

// marks draws the moments that a query gives on each of the board's charts.
func (b *board) marks(title string) {
	sql, _ := b.query(title)
	b.builder.Annotation(dashboard.NewAnnotationQueryBuilder().Name(title).Datasource(source).
		Enable(true).IconColor("orange").Target(target(sql, "table")))
}

// A columnStyle formats the columns whose names match a pattern, in each table whose SQL has the mention.
type columnStyle struct {
	mention, pattern string
	properties       []dashboard.DynamicConfigValue
}

const (
	jobURL = "/d/gpuledger-job?var-id=${__value.raw:percentencode}" +
		"&var-job=${__data.fields.job_key}&${__url_time_range}"
	hostURL = "/d/gpuledger-host?var-host=${__data.fields.host_key}&${__url_time_range}"
)

// A key is hidden, and makes its job or host a link. Grafana has had two names for hiding.
var columnStyles = []columnStyle{
	{"_bytes", ".*_bytes", set("unit", units.BytesIEC)},
	{"_ns", ".*_ns", set("unit", units.Nanoseconds)},
	{"share", "share", set("unit", units.PercentUnit)},
	{"_key,", ".*_key", append(set("custom.hidden", true), set("custom.hideFrom.viz", true)...)},
	{"job_key,", "job_id", link("Post-mortem", jobURL)},
	{"host_key,", "host", link("Host", hostURL)},
}

func set(property string, value any) []dashboard.DynamicConfigValue {
	return []dashboard.DynamicConfigValue{{Id: property, Value: value}}
}

func link(title, url string) []dashboard.DynamicConfigValue {
	return set("links", []map[string]string{{"title": title, "url": url}})
}

func (b *board) table(title string, width, height uint32) {
	p := table.NewPanelBuilder().Height(height).Inspect(true)
	sql, _ := b.query(title)
	for _, style := range columnStyles {
		if strings.Contains(sql, style.mention) {
			p.OverrideByRegexp("/^"+style.pattern+"$/", style.properties)
		}
	}
	add(b, p, title, width, "table")
}
