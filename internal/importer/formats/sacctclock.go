package formats

import (
	"slices"
	"time"

	"github.com/gpuledger/gpuledger/internal/text/slurmtext"
)

// timeColumns are a job's times, in the order in which they happen.
var timeColumns = [...]string{"submit", "eligible", "start", "end"}

// jobTimes has a time for each of timeColumns. One that is not given is zero.
type jobTimes [len(timeColumns)]time.Time

// settleRepeatedHour chooses between the two readings of a time in the hour that the clocks repeat in autumn.
// The job's times must be in order, and agree with Elapsed. If several choices remain, the first is taken.
func (c sacctColumns) settleRepeatedHour(job *Job, row []string) {
	choices := []jobTimes{{job.Submit, job.Eligible, job.Start, job.End}}
	for i, key := range timeColumns {
		if other, isRepeated := otherReading(c.cell(row, key), choices[0][i], c.zone); isRepeated {
			for _, choice := range choices {
				choice[i] = other
				choices = append(choices, choice)
			}
		}
	}
	if len(choices) == 1 {
		return
	}

	elapsed := slurmtext.TimeLimit(c.cell(row, "elapsed"))
	if seconds, err := count(c.cell(row, "elapsedraw")); err == nil {
		elapsed = time.Duration(seconds) * time.Second
	}
	choices = narrow(choices, jobTimes.areInOrder)
	choices = narrow(choices, func(t jobTimes) bool { return elapsed > 0 && t[3].Sub(t[2]) == elapsed })

	job.Submit, job.Eligible, job.Start, job.End = choices[0][0], choices[0][1], choices[0][2], choices[0][3]
	job.isHourUnsure = len(choices) > 1
}

func (t jobTimes) areInOrder() bool {
	return slices.IsSortedFunc(slices.DeleteFunc(t[:], time.Time.IsZero), time.Time.Compare)
}

// narrow keeps the choices that pass a test, or all of them if none does.
func narrow(choices []jobTimes, passes func(jobTimes) bool) []jobTimes {
	if !slices.ContainsFunc(choices, passes) {
		return choices
	}
	return slices.DeleteFunc(choices, func(t jobTimes) bool { return !passes(t) })
}

// otherReading finds a second moment at which the zone's clocks showed text, which was read as first.
func otherReading(text string, first time.Time, zone *time.Location) (_ time.Time, exists bool) {
	if first.IsZero() {
		return first, false
	}
	const longestShift = 3 * time.Hour
	_, own := first.In(zone).Zone()
	for _, near := range []time.Duration{-longestShift, longestShift} {
		_, offset := first.Add(near).In(zone).Zone()
		if offset == own {
			continue
		}
		other, err := ParseTime(text, time.FixedZone("", offset))
		if _, then := other.In(zone).Zone(); err == nil && then == offset {
			return other, true
		}
	}
	return first, false
}
