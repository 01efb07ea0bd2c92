package web

import (
	"time"

	"github.com/jackc/pgx/v5"
)

// loadCharts draws a query's busy percent and GiB of VRAM, each the highest, lowest and mean of several GPUs.
func loadCharts(db *reading, query string, args pgx.NamedArgs, p period, busyTitle, vramTitle string) (charts []*chart) {
	var busy, vram []point
	for _, step := range all[struct {
		At         time.Time
		Busy, VRAM []*float64
	}](db, query, p.args(args)) {
		busy, vram = append(busy, point{step.At, step.Busy}), append(vram, point{step.At, step.VRAM})
	}
	spread := func(title, unit string, top float64, points []point) {
		c := newChart(title, unit, top, p, points,
			series{Name: "highest", Class: "band"}, series{Name: "lowest", Class: "floor"}, series{Name: "mean", Class: "line", IsLine: true})
		if c != nil {
			charts = append(charts, c)
		}
	}
	spread(busyTitle, "%", 100, busy)
	spread(vramTitle, " GiB", 0, vram)
	return charts
}
