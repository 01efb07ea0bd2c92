package web

import (
	"strconv"

	"github.com/gpuledger/gpuledger/internal/read/plan"
)

// A curveChart draws waits against hosts. All its places are in percent.
type curveChart struct {
	Figures  plan.Table
	Unit     string
	X, Y     []tick
	P50, P95 curveLine
	Planned  string // how far across the plan's fleet is
	Target   string // how far down the target is, if there is one
}

type curveLine struct {
	Dots     []dot
	Segments [][2]dot
}

type dot struct{ X, Y string }

func drawCurve(curve plan.Curve, target *plan.Target) curveChart {
	var longest plan.Seconds
	if target != nil {
		longest = target.Wait
	}
	for _, point := range curve.Points {
		for _, wait := range []*plan.Seconds{point.P50, point.P95} {
			if wait != nil {
				longest = max(longest, *wait)
			}
		}
	}

	c, unit := curveChart{Figures: curve.Table(), Unit: "hours"}, 3600.0
	if longest < 2*3600 {
		c.Unit, unit = "minutes", 60
	}
	var top float64
	c.Y, top = valueTicks(float64(longest) / unit)
	down := func(wait plan.Seconds) string { return share(top-float64(wait)/unit, top) }
	if target != nil {
		c.Target = down(target.Wait)
	}

	fewest, most := curve.Points[0].Hosts, curve.Points[len(curve.Points)-1].Hosts
	across := func(hosts int) string { return share(hosts-fewest, most-fewest) }
	for hosts := fewest; hosts <= most; hosts += (most-fewest)/10 + 1 {
		c.X = append(c.X, tick{across(hosts), strconv.Itoa(hosts)})
	}
	for _, point := range curve.Points {
		if point.IsPlanned {
			c.Planned = across(point.Hosts)
		}
		if point.P50 != nil {
			c.P50.add(dot{across(point.Hosts), down(*point.P50)})
		}
		if point.P95 != nil {
			c.P95.add(dot{across(point.Hosts), down(*point.P95)})
		}
	}
	return c
}

func (l *curveLine) add(d dot) {
	if len(l.Dots) > 0 {
		l.Segments = append(l.Segments, [2]dot{l.Dots[len(l.Dots)-1], d})
	}
	l.Dots = append(l.Dots, d)
}
