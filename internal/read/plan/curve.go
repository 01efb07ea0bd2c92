package plan

import (
	"cmp"
	"context"
	"slices"
)

// A Curve is the waits of the jobs that one model serves, against the number of its hosts. All else is as planned.
type Curve struct {
	Model  string  `json:"model"`
	Points []Point `json:"points"`
}

// A Point has no wait if jobs at that percentile never start.
type Point struct {
	Hosts     int  `json:"hosts"`
	IsPlanned bool `json:"is_planned"`
	Percentiles
}

// curvePoints is about how many a curve has. Each is a replay.
const curvePoints = 10

// curves has one for each model that gains hosts or jobs. If none does, it is for the one with the longest waits.
func (s *scenario) curves(ctx context.Context, c *changes, p *Plan) (curves []Curve, err error) {
	served := s.served()
	chosen := slices.DeleteFunc(slices.Clone(served), func(k kind) bool {
		return s.added(k) == 0 && (c.moveTo == nil || k != *c.moveTo)
	})
	if len(chosen) == 0 && len(served) > 0 {
		chosen = []kind{slices.MaxFunc(served, func(a, b kind) int { return cmp.Compare(p.p95(a), p.p95(b)) })}
	}

	for _, k := range chosen {
		curve, err := s.curve(ctx, k)
		if err != nil {
			return nil, err
		}
		curves = append(curves, curve)
	}
	return curves, nil
}

func (p *Plan) p95(k kind) Seconds {
	for _, w := range p.Waits {
		if w.Model == k.String() && w.GPUs == allSizes && w.Plan.P95 != nil {
			return *w.Plan.P95
		}
	}
	return 0
}

func (h *host) isAdded(k kind) bool { return h.kind == k && h.name == "" }

func (s *scenario) added(k kind) (hosts int) {
	for _, h := range s.hosts {
		if h.isAdded(k) {
			hosts++
		}
	}
	return hosts
}

// curve runs from no added host to some more than the plan has. Its points lie closer at first, where waits fall fast.
func (s *scenario) curve(ctx context.Context, k kind) (Curve, error) {
	t := s.newTrial(k)
	t.hosts = slices.DeleteFunc(slices.Clone(t.hosts), func(h *host) bool { return h.isAdded(k) })
	own, planned := len(remaining(t.hosts, k)), s.added(k)
	most := planned + max(4, planned/4, own/10)

	sizes := []int{planned}
	for n := range curvePoints + 1 {
		sizes = append(sizes, min(max(n, most*n*n/(curvePoints*curvePoints)), most))
	}
	slices.Sort(sizes)

	curve := Curve{Model: k.String()}
	for _, added := range slices.Compact(sizes) {
		waits, err := t.waits(ctx, added)
		if err != nil {
			return curve, err
		}
		curve.Points = append(curve.Points, Point{own + added, added == planned, percentiles(waits)})
	}
	return curve, nil
}
