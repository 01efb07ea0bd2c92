package plan

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/read/plan/replay"
)

// fewJobs is the number below which a p95 is one of the two longest waits.
const fewJobs = 40

func (r *record) warnings(p *Plan, all Compared[*outcome]) (warnings []string) {
	for _, a := range p.Accuracy {
		if !a.IsTrusted {
			warnings = append(warnings, fmt.Sprintf("Do not trust the waits for %s. The replay of the fleet as it was "+
				"is too far from what happened: %s. It knows no fair share, quota or reservation.", a.Model, a))
		}
	}
	for _, w := range p.Waits {
		if w.GPUs == allSizes && w.Real.Jobs < fewJobs {
			warnings = append(warnings, fmt.Sprintf("The waits for %s rest on only %s.",
				w.Model, plural(w.Real.Jobs, "job")))
		}
	}
	for _, k := range kindsOf(r.hosts) {
		if left := all.Plan.backlog(k); left > 0.05 && left > 2*all.Real.backlog(k) {
			warnings = append(warnings, fmt.Sprintf("%.0f%% of the jobs for %s have not started by the period's end. "+
				"Its queue grows, so a longer period would give longer waits.", 100*left, k))
		}
	}

	lost := 0
	for _, never := range p.NeverRun {
		if never.In == "plan" {
			lost += never.Jobs
		}
	}
	if lost > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"The plan leaves %s with nowhere to run. They are in no wait, and load no host.", plural(lost, "job")))
	}
	return warnings
}

// backlog is the part of a kind's counted tasks that start after the period.
func (o *outcome) backlog(k kind) float64 {
	var all, late float64
	for i, t := range o.tasks {
		if t.isCounted && t.kind == k && o.starts[i].Obstacle == replay.None {
			all++
			if o.starts[i].At >= o.until {
				late++
			}
		}
	}
	return late / max(all, 1)
}

// A tally is some jobs, and the card-hours at stake.
type tally struct {
	jobs  int
	hours float64
}

func (t *tally) add(hours float64) {
	t.jobs++
	t.hours += hours
}

func (t tally) String() string {
	return fmt.Sprintf("%s (%s card-hours)", plural(t.jobs, "job"), count(int(t.hours+0.5)))
}

// sentences collects those that have something to say.
type sentences []string

func (s *sentences) addIf(applies bool, format string, args ...any) {
	if applies {
		*s = append(*s, fmt.Sprintf(format, args...))
	}
}

// notes says what the record lacks.
func (r *record) notes() []string {
	var unrecorded, waiting tally
	for i := range r.jobs {
		switch j := &r.jobs[i]; {
		case !j.isRecorded:
			unrecorded.add(j.hoursOf(j.gpus))
		case j.start == replay.Never:
			waiting.add(j.hoursOf(j.gpus))
		}
	}

	var notes sentences
	notes.addIf(unrecorded.jobs > 0,
		"With no time of submission: %s. They ask for their GPUs when they really started, and are in no wait.",
		unrecorded)
	notes.addIf(waiting.jobs > 0,
		"Still waiting: %s. They ask for their time limit, or else for an hour, and are in no wait.", waiting)
	notes.addIf(r.gaveUp > 0, "Left out: %s cancelled while waiting.", plural(r.gaveUp, "job"))
	notes.addIf(r.lostSight > 0, "Left out: %s last seen waiting, with no known end.", plural(r.lostSight, "job"))
	notes.addIf(r.withoutSize > 0, "Left out: %s with an unknown grant.", plural(r.withoutSize, "job"))
	notes.addIf(r.undescribedHosts > 0, "Only jobs' records tell of %s. Each is taken to have the most GPUs that were "+
		"held there at once, and a host on which no job ran is missing.", plural(r.undescribedHosts, "host"))
	return notes
}

// notes says how much of the demand each change could be applied to.
func (s *scenario) notes(c *changes, planned *outcome) []string {
	var reclaimed, useUnknown, fitUnknown, moveUnknown, all tally
	for i := range s.jobs {
		j := &s.jobs[i]
		hours := j.hoursOf(j.gpus)
		all.add(hours)
		if j.untouched() > 0 {
			reclaimed.add(j.hoursOf(j.untouched()))
		}
		if j.unusedPart == nil {
			useUnknown.add(hours)
		}
		if j.fitsParts == nil && c.divides(j.kind) {
			fitUnknown.add(hours)
		}
		if c.moveTo != nil && c.retires(j.kind) && isDoubt(s.hindrance(j, c.moveTo.model)) {
			moveUnknown.add(hours)
		}
	}

	var onPartitions, moved, asked tally
	for i, t := range s.tasks {
		asked.add(t.cardHours())
		switch start := planned.starts[i]; {
		case start.Obstacle != replay.None:
		case start.Option == dividedPlace:
			onPartitions.add(t.cardHours())
		case start.Option == movedPlace:
			moved.add(t.cardHours())
		}
	}

	fate := "They stay; --move-unknown moves them"
	if c.moveUnknown {
		fate = "They are taken to"
	}
	var notes sentences
	notes.addIf(c.growth > 0, "Demand goes from %s to %s.", all, asked)
	notes.addIf(c.reclaimIdle, "Untouched GPUs are taken from %s. One that touched none is left out.", reclaimed)
	notes.addIf(c.reclaimIdle && useUnknown.jobs > 0,
		"The use of %s is unknown, or they have not ended. They keep their GPUs.", useUnknown)
	notes.addIf(c.divided != nil, "On the new partitions: %s, at the same speed.", onPartitions)
	notes.addIf(fitUnknown.jobs > 0, "It is unknown whether %s would fit a partition. They stay on whole cards.",
		fitUnknown)
	notes.addIf(c.moveTo != nil && c.speed == 0, "Moved to %s: %s, at the same speed.", c.moveTo, moved)
	notes.addIf(c.speed > 0, "Moved to %s: %s, at %.4g times the speed.", c.moveTo, moved, c.speed)
	notes.addIf(moveUnknown.jobs > 0, "It is unknown whether %s could move. %s.", moveUnknown, fate)
	return notes
}

// suggestSpeeds compares the fleet's timings of the same kernels on the old and the new model.
func (r *record) suggestSpeeds(c *changes) ([]string, error) {
	type timings struct {
		Kernels      int
		Factor, Part float64
	}
	var notes sentences
	for _, b := range c.retired {
		if c.moveTo == nil || b.kind.parts > 1 {
			continue
		}
		found, err := readAll[timings](r, "speed", pgx.NamedArgs{"from": b.kind.model, "to": c.moveTo.model})
		if err != nil {
			return nil, err
		}

		notes.addIf(len(found) == 0, "No kernel was timed on both %s and %s, so nothing suggests a --speed.",
			b.kind, c.moveTo)
		for _, t := range found {
			notes.addIf(true, "The fleet's timings suggest --speed %.2g from %s to %s. They are of %s, with %.0f%% of "+
				"its kernel time. Inputs may differ, and a job does more than run kernels.",
				t.Factor, b.kind, c.moveTo, plural(t.Kernels, "kernel"), 100*t.Part)
		}
	}
	return notes, nil
}

func count(n int) string { return humanize.Comma(int64(n)) }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}
