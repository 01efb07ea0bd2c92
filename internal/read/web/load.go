package web

import (
	"time"

	"github.com/jackc/pgx/v5"
)

// A loadStep has, for each figure, the highest, lowest and mean of several GPUs.
type loadStep struct {
	At                                  time.Time
	Busy, VRAM, Celsius, MHz, Throttled []*float64
}

// An incident is a page fault or a reset, to be marked on each chart.
type incident struct {
	At      time.Time
	IsFault bool
	Words   string
}

// A mark is an incident's place in a chart.
type mark struct {
	incident
	X string
}

// loadCharts draws the steps that a query gives. A chart with nothing to show is left out.
func loadCharts(
	db *reading, query string, args pgx.NamedArgs, p period, incidents []incident, busyTitle, vramTitle string,
) (charts []*chart) {
	steps := all[loadStep](db, query, p.args(args))
	spread := func(title, unit string, top float64, figure func(loadStep) []*float64) {
		var points []point
		for _, step := range steps {
			points = append(points, point{step.At, figure(step)})
		}
		c := newChart(title, unit, top, p, points,
			series{Name: "highest", Class: "band"},
			series{Name: "lowest", Class: "floor"},
			series{Name: "mean", Class: "line", IsLine: true})
		if c != nil {
			c.mark(p, incidents)
			charts = append(charts, c)
		}
	}

	spread(busyTitle, "%", 100, func(s loadStep) []*float64 { return s.Busy })
	spread(vramTitle, " GiB", 0, func(s loadStep) []*float64 { return s.VRAM })
	spread("Hotspot, °C", " °C", 100, func(s loadStep) []*float64 { return s.Celsius })
	spread("Clock, MHz", " MHz", 0, func(s loadStep) []*float64 { return s.MHz })
	spread("Held back by heat or power, % of the time", "%", 100, func(s loadStep) []*float64 { return s.Throttled })
	return charts
}

// mark puts an incident from just after a job's end at the chart's edge.
func (c *chart) mark(p period, incidents []incident) {
	length := time.Duration(p.steps()) * p.step
	for _, i := range incidents {
		if offset := i.At.Sub(p.from); offset >= 0 {
			c.Marks = append(c.Marks, mark{i, share(min(offset, length), length)})
			c.HasFault, c.HasReset = c.HasFault || i.IsFault, c.HasReset || !i.IsFault
		}
	}
}
