package web

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// A point is one step of a period: a value for each series, nil where it is unknown.
type point struct {
	At     time.Time
	Values []*float64
}

// A series is drawn in the style of its class, over the one before.
type series struct {
	Name, Class string
	IsLine      bool // and not an area
	Path        string
}

// A chart's paths are in a box that is one unit wide for each step and 100 high. Its labels are placed in percent.
type chart struct {
	Title  string
	Series []series
	Steps  []chartStep
	Gaps   []chartGap
	X, Y   []tick

	Marks              []mark
	HasFault, HasReset bool
}

type tick struct{ At, Label string }

type chartStep struct{ Readout string }

type chartGap struct{ At, Width string }

// newChart returns nil if there is nothing to draw. The axis reaches at least to top.
func newChart(title, unit string, top float64, p period, points []point, all ...series) *chart {
	values := make([][]*float64, p.steps())
	drawn := false
	for _, pt := range points {
		i := int(pt.At.Sub(p.from) / p.step)
		if i < 0 || i >= len(values) {
			continue
		}
		for _, value := range pt.Values {
			if value != nil {
				values[i] = pt.Values
				top = max(top, *value)
				drawn = true
			}
		}
	}
	if !drawn {
		return nil
	}

	bridge(values, int(longestSampling/p.step))
	c := &chart{Title: title, Series: all, X: timeTicks(p)}
	c.Y, top = valueTicks(top)
	for n := range c.Series {
		c.Series[n].trace(values, n, top)
	}
	for i, step := range values {
		readout := p.from.Add(time.Duration(i) * p.step).UTC().Format("2 Jan 15:04:05")
		for n, value := range step {
			if value != nil && all[n].Name != "" {
				readout += fmt.Sprintf(" · %s %s%s", all[n].Name, amount(*value), unit)
			}
		}
		if step == nil {
			readout += " · no data"
		}
		c.Steps = append(c.Steps, chartStep{readout})
	}
	for _, gap := range stretches(len(values), func(i int) bool { return values[i] == nil }) {
		c.Gaps = append(c.Gaps, chartGap{share(gap.from, len(values)), share(gap.length(), len(values))})
	}
	return c
}

// longestSampling is how far apart regular samples can be and still be drawn as one line.
const longestSampling = 30 * time.Minute

// bridge holds a reading until the next where samples are regular but rarer than steps. An outage stays a gap,
// since the readings on either side of it follow one another closely.
func bridge(values [][]*float64, most int) {
	gaps := stretches(len(values), func(i int) bool { return values[i] == nil })
	// Two gaps are alike if one reading parts them and they differ by at most a step.
	alike := func(a, b stretch) bool {
		difference := a.length() - b.length()
		return b.from == a.to+1 && difference >= -1 && difference <= 1
	}
	for n, gap := range gaps {
		likePrevious := n > 0 && alike(gaps[n-1], gap)
		likeNext := n+1 < len(gaps) && alike(gap, gaps[n+1])
		regular := likePrevious || likeNext
		if !regular || gap.from == 0 || gap.length() > most {
			continue
		}
		for i := gap.from; i < gap.to; i++ {
			values[i] = values[i-1]
		}
	}
}

// trace draws each step level, so that a lone reading shows and no line crosses a gap.
func (s *series) trace(values [][]*float64, n int, top float64) {
	isKnown := func(i int) bool { return values[i] != nil && values[i][n] != nil }
	height := func(i int) float64 { return 100 - *values[i][n]*100/top }

	var path strings.Builder
	for _, known := range stretches(len(values), isKnown) {
		fmt.Fprintf(&path, "M%d %.1f", known.from, height(known.from))
		for i := known.from; i < known.to; i++ {
			fmt.Fprintf(&path, "V%.1fH%d", height(i), i+1)
		}
		if !s.IsLine {
			fmt.Fprintf(&path, "V100H%dZ", known.from)
		}
	}
	s.Path = path.String()
}

// A stretch is a range of positions, without the one at to.
type stretch struct{ from, to int }

func (s stretch) length() int { return s.to - s.from }

// stretches returns the ranges below n in which a test holds.
func stretches(n int, holds func(int) bool) (found []stretch) {
	for i := range n {
		if !holds(i) {
			continue
		}
		if last := len(found) - 1; last >= 0 && found[last].to == i {
			found[last].to++
		} else {
			found = append(found, stretch{i, i + 1})
		}
	}
	return found
}

func share[N int | float64 | time.Duration](part, whole N) string {
	return fmt.Sprintf("%.2f%%", 100*float64(part)/float64(whole))
}

// valueTicks marks round numbers from 0 to the first that reaches highest.
func valueTicks(highest float64) (ticks []tick, top float64) {
	highest = max(highest, 1)
	magnitude := math.Pow(10, math.Floor(math.Log10(highest/5)))
	step := 10 * magnitude
	for _, factor := range []float64{5, 2, 1} {
		if 5*factor*magnitude >= highest {
			step = factor * magnitude
		}
	}
	count := math.Ceil(highest/step - 1e-6)
	for i := 0.0; i <= count; i++ {
		ticks = append(ticks, tick{share(count-i, count), amount(i * step)})
	}
	return ticks, count * step
}

func timeTicks(p period) (ticks []tick) {
	length := time.Duration(p.steps()) * p.step
	every := roundStep(length, 8, time.Minute)
	first := p.from.Add(every - 1).Truncate(every).UTC()
	for at := first; at.Sub(p.from) <= length; at = at.Add(every) {
		layout := "15:04"
		if at.Equal(at.Truncate(day)) {
			layout = "2 Jan"
		}
		ticks = append(ticks, tick{share(at.Sub(p.from), length), at.Format(layout)})
	}
	return ticks
}
