package web

import (
	"time"

	"github.com/jackc/pgx/v5"
)

// A loadStep has, for busy percent and for GiB of VRAM, the highest, lowest and mean of several GPUs.
type loadStep struct {
	At         time.Time
	Busy, VRAM []*float64
}

// loadCharts draws the steps that a query gives. A chart with nothing to show is left out.
func loadCharts(db *reading, query string, args pgx.NamedArgs, p period, busyTitle, vramTitle string) []*chart {
	var busy, vram []point
	for _, step := range all[loadStep](db, query, p.args(args)) {
		busy = append(busy, point{step.At, step.Busy})
		vram = append(vram, point{step.At, step.VRAM})
	}

	var charts []*chart
	spread := func(title, unit string, top float64, points []point) {
		c := newChart(title, unit, top, p, points,
			series{Name: "highest", Class: "band"},
			series{Name: "lowest", Class: "floor"},
			series{Name: "mean", Class: "line", IsLine: true})
		if c != nil {
			charts = append(charts, c)
		}
	}
	spread(busyTitle, "%", 100, busy)
	spread(vramTitle, " GiB", 0, vram)
	return charts
}
