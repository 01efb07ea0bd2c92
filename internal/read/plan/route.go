package plan

import "cmp"

// A route is where a job may run. Jobs with equal routes share one.
type route struct {
	places [3]place // those that it does not have are empty
	// served is the kind of which more hosts would help it. It is empty if none would.
	served kind
	// staysFor says why it cannot move off a retired model.
	staysFor string
}

// A place is the hosts of one kind that are open to a partition.
type place struct {
	kind      kind
	partition string
	speed     float64
}

// The places of a route, from the one that is preferred.
const (
	dividedPlace = iota
	ownPlace
	movedPlace
)

// Why a job cannot move to another model.
const (
	noTarget      = "its code has no target for the other model"
	tooLarge      = "its peak memory does not fit the other model"
	unknownCode   = "it is unknown whether its code has a target for the other model"
	unknownMemory = "it is unknown whether its memory fits the other model"
)

// route decides where a job may run: on a partition if it fits one, else where it ran, else where it is moved to.
func (r *record) route(j *job, c *changes) route {
	way := route{served: j.kind}
	way.places[ownPlace] = place{j.kind, j.partition, 1}

	for _, d := range c.divided {
		fits := d.kind == j.kind && j.fitsParts != nil && d.parts <= *j.fitsParts
		if fits && d.parts > way.places[dividedPlace].kind.parts {
			way.places[dividedPlace] = place{kind{j.kind.model, d.parts}, "", 1}
		}
	}
	if !c.retires(j.kind) {
		return way
	}

	way.served = kind{}
	if c.moveTo == nil {
		return way
	}
	way.staysFor = r.hindrance(j, c.moveTo.model)
	if c.moveUnknown && isDoubt(way.staysFor) {
		way.staysFor = ""
	}
	if way.staysFor == "" {
		way.served = *c.moveTo
		way.places[movedPlace] = place{*c.moveTo, "", cmp.Or(c.speed, 1)}
	}
	return way
}

// hindrance says why a job cannot move to a model, or is not known to be able to. It is empty if it can.
func (r *record) hindrance(j *job, name string) string {
	from, to := r.models[j.kind.model], r.models[name]
	isSameISA := from.Processor != "" && from.Processor == to.Processor
	hasNoLessMemory := from.VRAMBytes > 0 && from.VRAMBytes/int64(j.kind.parts) <= to.VRAMBytes
	knowsMemory := j.peakVRAM != nil && to.VRAMBytes > 0

	switch {
	case !isSameISA && j.loads != nil && !*j.loads:
		return noTarget
	case knowsMemory && *j.peakVRAM > to.VRAMBytes:
		return tooLarge
	case !isSameISA && j.loads == nil:
		return unknownCode
	case !knowsMemory && !hasNoLessMemory:
		return unknownMemory
	}
	return ""
}

func isDoubt(hindrance string) bool { return hindrance == unknownCode || hindrance == unknownMemory }
