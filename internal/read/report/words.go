package report

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// What stands for a value that is not known, and for one that does not exist.
const unknown, none = "?", "-"

// Nanos is a length of time that prints with three digits.
type Nanos int64

func (n Nanos) String() string {
	value := float64(n)
	for _, unit := range []struct {
		name string
		next float64
	}{{"ns", 1000}, {"µs", 1000}, {"ms", 1000}, {"s", 60}, {"min", 60}} {
		if value < unit.next-0.5 {
			return fmt.Sprintf("%.3g %s", value, unit.name)
		}
		value /= unit.next
	}
	return fmt.Sprintf("%.1f h", value)
}

// cell writes a value, or what a pointer points to.
func cell(value any) string {
	target := reflect.Indirect(reflect.ValueOf(value))
	if !target.IsValid() {
		return unknown
	}
	if moment, isTime := target.Interface().(time.Time); isTime {
		return moment.Local().Format("2006-01-02 15:04:05 MST")
	}
	return fmt.Sprint(target.Interface())
}

// or writes a value for which nil means that there is none, and not that it is unknown.
func or[T any](value *T, absent string) string {
	if value == nil {
		return absent
	}
	return cell(value)
}

func count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "s"):
		noun += "e"
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// some writes the first of a list, and counts the rest.
func some(list []string, most int, separator string) string {
	switch {
	case len(list) == 0:
		return none
	case len(list) > most:
		return fmt.Sprintf("%s +%d", strings.Join(list[:most], separator), len(list)-most)
	}
	return strings.Join(list, separator)
}

func (j Job) title() string {
	if j.Label != j.ID {
		return j.Label
	}

	title := j.ID
	if j.ArrayID != nil && *j.ArrayID != j.ID {
		title += " (" + *j.ArrayID + ")"
	}
	if j.Name != nil {
		title += fmt.Sprintf(" %.60q", *j.Name)
	}
	if j.Attempt > 0 {
		title += fmt.Sprint(", attempt ", j.Attempt)
	}
	return title
}

func (j Job) owner() string {
	if j.Scheduler == "kubernetes" {
		return fmt.Sprintf("pod %s, namespace %s, user %s, cluster %s", j.ID, cell(j.Account), cell(j.User), j.Cluster)
	}

	owner := "user " + cell(j.User)
	if j.Account != nil {
		owner += ", account " + *j.Account
	}
	if j.Partition != nil {
		owner += ", partition " + *j.Partition
	}
	return owner + ", cluster " + j.Cluster
}

// timeline says when the job ran, and how it ended.
func (j Job) timeline() string {
	var text string
	var lasted Nanos
	if j.StartedAt != nil && j.LastSeenAt != nil {
		lasted = Nanos(j.LastSeenAt.Sub(*j.StartedAt))
	}

	started := cell(j.StartedAt)
	switch {
	case j.Scheduler == "import" && j.StartedAt == nil:
		text = "known only from a trace, which importing it again with --boot-time would date"
	case j.Scheduler == "import":
		text = fmt.Sprintf("known only from a trace of %s, from %s", lasted, started)
	case j.State == "pending":
		text = fmt.Sprintf("submitted %s, and still waiting", cell(j.SubmittedAt))
	case j.StartedAt == nil:
		text = fmt.Sprintf("submitted %s, with no known start", cell(j.SubmittedAt))
	case j.State == "running":
		text = fmt.Sprintf("started %s, running for %s", started, lasted)
	case j.State == "ended":
		text = fmt.Sprintf("started %s, ended after %s", started, lasted)
	case lasted > 0:
		text = fmt.Sprintf("started %s, last seen after %s; its end is unknown", started, lasted)
	default:
		text = fmt.Sprintf("started %s; its end is unknown", started)
	}
	if j.SchedulerState != nil {
		text += ", " + *j.SchedulerState
	}
	if j.ExitCode != nil {
		text += ", exit code " + *j.ExitCode
	}
	return text
}

func (j Job) size() string {
	size := "GPUs granted: " + cell(j.GPUCount) + ", used: " + cell(j.GPUsUsed)
	switch {
	case j.Ranks > 0:
		return count(len(j.Hosts), "host") + ", " + count(j.Ranks, "rank") + "; " + size
	case j.Processes > 0:
		return count(len(j.Hosts), "host") + ", " + count(j.Processes, "process") + "; " + size
	}
	return size
}

// Kilowatthours writes an amount of energy to three figures, or else whole.
func Kilowatthours(kwh float64) string {
	decimals := min(max(2-int(math.Floor(math.Log10(kwh))), 0), 6)
	return strconv.FormatFloat(kwh, 'f', decimals, 64)
}
