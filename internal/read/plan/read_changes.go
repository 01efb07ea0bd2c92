package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuledger/gpuledger/internal/read/typed"
)

const (
	mostHosts  = 100_000 // that a plan adds of one model
	mostGrowth = 1000    // percent
)

// readChanges checks a request against the fleet. It reports all that is wrong with it at once.
func (r *record) readChanges(request Request) (*changes, error) {
	c := &changes{moveUnknown: request.MoveUnknown, reclaimIdle: request.ReclaimIdle, curve: request.Curve}
	var faults []string
	read := func(flag string, reader func(*changes, string) error, texts ...string) {
		for _, text := range texts {
			if text = strings.TrimSpace(text); text == "" {
				continue
			}
			if err := reader(c, text); err != nil {
				faults = append(faults, flag+": "+err.Error())
			}
		}
	}
	read("--add", r.readAdded, request.Add...)
	read("--retire", r.readRetired, request.Retire...)
	read("--partition", r.readDivided, request.Partition...)
	read("--move-to", r.readMoveTo, request.MoveTo)
	read("--speed", readSpeed, request.Speed)
	read("--growth", readGrowth, request.Growth)
	read("--target-wait", readTarget, request.TargetWait)

	switch {
	case faults != nil:
		return nil, Refusal(strings.Join(faults, "\n"))
	case c.moveTo != nil && c.retired == nil:
		return nil, refuse("--move-to moves the jobs of retired hosts: add --retire MODEL, or --retire MODEL=HOSTS")
	case c.moveTo == nil && (c.speed > 0 || c.moveUnknown):
		return nil, refuse("--speed and --move-unknown are for jobs that move: add --retire MODEL --move-to MODEL")
	}
	return c, nil
}

func (r *record) readKind(text string) (kind, error) {
	kinds := kindsOf(r.hosts)
	var names []string
	for _, k := range kinds {
		names = append(names, k.String())
	}
	name, err := typed.OneOf(text, names)
	if err != nil {
		return kind{}, fmt.Errorf("model %w", err)
	}
	return kinds[slices.Index(names, name)], nil
}

// readCount reads a number of hosts. Nothing stands for all.
func readCount(text string, most int, k kind) (int, error) {
	text = strings.TrimSpace(text)
	if text == "" || strings.EqualFold(text, "all") {
		return 0, nil
	}
	hosts, err := strconv.Atoi(text)
	switch {
	case most == 0:
		return 0, fmt.Errorf("no host of %s is left", k)
	case err != nil || hosts < 1 || hosts > most:
		return 0, fmt.Errorf("%.60q is not a number of hosts of %s from 1 to %d", text, k, most)
	}
	return hosts, nil
}

// left is how many hosts of a kind no change has taken yet.
func (r *record) left(c *changes, k kind) int {
	all := len(remaining(r.hosts, k))
	taken := slices.Clone(c.retired)
	for _, d := range c.divided {
		taken = append(taken, d.batch)
	}

	left := all
	for _, b := range taken {
		if b.kind == k {
			left -= cmp.Or(b.hosts, all)
		}
	}
	for _, b := range c.added {
		if b.kind == k {
			left += b.hosts
		}
	}
	return max(left, 0)
}

func (r *record) readAdded(c *changes, text string) error {
	name, number, _ := strings.Cut(text, "=")
	k, err := r.readKind(name)
	if err != nil {
		return err
	}
	hosts, err := readCount(number, mostHosts, k)
	if err == nil && hosts == 0 {
		err = fmt.Errorf("say how many hosts, as in %s=16; or have --target-wait find out", k)
	}
	if slices.ContainsFunc(c.added, func(b batch) bool { return b.kind == k }) {
		err = fmt.Errorf("%s is given twice", k)
	}
	c.added = append(c.added, batch{k, hosts})
	return err
}

func (r *record) readRetired(c *changes, text string) error {
	name, number, _ := strings.Cut(text, "=")
	k, err := r.readKind(name)
	if err != nil {
		return err
	}
	if c.retires(k) {
		return fmt.Errorf("%s is given twice", k)
	}
	hosts, err := readCount(number, len(remaining(r.hosts, k)), k)
	c.retired = append(c.retired, batch{k, hosts})

	// All of a model includes its divided cards.
	for _, other := range kindsOf(r.hosts) {
		if hosts == 0 && k.parts == 1 && other.model == k.model && !c.retires(other) {
			c.retired = append(c.retired, batch{kind: other})
		}
	}
	return err
}

func (r *record) readDivided(c *changes, text string) error {
	name, rest, _ := strings.Cut(text, "=")
	mode, number, _ := strings.Cut(rest, ":")
	k, err := r.readKind(name)
	if err != nil {
		return err
	}

	modes := r.modes(k)
	if len(modes) == 0 {
		var divisible []string
		for _, other := range kindsOf(r.hosts) {
			if len(r.modes(other)) > 0 {
				divisible = append(divisible, other.String())
			}
		}
		return fmt.Errorf("no collector has seen that %s can be divided; of this fleet's models, %s can",
			k, cmp.Or(strings.Join(divisible, ", "), "none"))
	}

	var names []string
	for _, m := range modes {
		if strings.EqualFold(strings.TrimSpace(mode), m.name) {
			hosts, err := readCount(number, r.left(c, k), k)
			c.divided = append(c.divided, division{batch{k, hosts}, m.parts})
			return err
		}
		names = append(names, m.name)
	}
	return fmt.Errorf("%.60q is not a mode of %s: write %[2]s=MODE:HOSTS, with one of %s",
		mode, k, strings.Join(names, ", "))
}

// A mode is one of the driver's compute partition modes.
type mode struct {
	name  string
	parts int
}

// modes lists those that a kind's dies allow. CPX makes each die a partition.
func (r *record) modes(k kind) (modes []mode) {
	allowed := r.models[k.model].DividesInto
	if k.parts > 1 || len(allowed) == 0 {
		return nil
	}
	for _, m := range []mode{{"DPX", 2}, {"TPX", 3}, {"QPX", 4}, {"CPX", slices.Max(allowed)}} {
		if slices.Contains(allowed, m.parts) {
			modes = append(modes, m)
		}
	}
	return modes
}

func (r *record) readMoveTo(c *changes, text string) error {
	k, err := r.readKind(text)
	switch {
	case err != nil:
		return err
	case k.parts > 1:
		return fmt.Errorf("jobs move to whole cards, such as %s; --partition puts them on divided ones", k.model)
	case c.retires(k):
		return fmt.Errorf("%s is being retired itself", k)
	}
	c.moveTo = &k
	return nil
}

var (
	// A measure is a number with a point or a comma, and perhaps a unit.
	measure    = regexp.MustCompile(`^\+?(\d{1,6}(?:[.,]\d{1,2})?|\d\.\d{1,9}) *(\D*)$`)
	percentile = regexp.MustCompile(`^p([1-9]\d?) *(?:=|<=?|:) *(.*)$`)
	hoursAnd   = regexp.MustCompile(`^(\d+ *[a-z]+) *(\d.*)$`)
	timeUnit   = regexp.MustCompile(`^(s|sec|second|m|min|minute|h|hr|hour|d|day)s?$`)
	seconds    = map[byte]float64{'s': 1, 'm': 60, 'h': 3600, 'd': 86400}
)

// readMeasure returns -1 for what is no measure.
func readMeasure(text string) (number float64, unit string) {
	part := measure.FindStringSubmatch(strings.ToLower(text))
	if part == nil {
		return -1, ""
	}
	number, _ = strconv.ParseFloat(strings.Replace(part[1], ",", ".", 1), 64)
	return number, part[2]
}

func readSpeed(c *changes, text string) error {
	factor, unit := readMeasure(text)
	if factor < 0.01 || factor > 100 || !slices.Contains([]string{"", "x", "×"}, unit) {
		return fmt.Errorf("%.60q is not a factor from 0.01 to 100, such as 1.8 for a job that runs 1.8 times as fast",
			text)
	}
	c.speed = factor
	return nil
}

func readGrowth(c *changes, text string) error {
	percent, unit := readMeasure(text)
	switch {
	case percent < 0 || percent > mostGrowth || unit != "" && unit != "%":
		return fmt.Errorf("%.60q is not a percentage from 0%% to %d%%, such as 40%%", text, mostGrowth)
	case unit == "" && percent > 0 && percent < 5:
		return fmt.Errorf("%q may be a factor or a percentage: write it with its sign, as in 40%%", text)
	}
	c.growth = percent / 100
	return nil
}

func readTarget(c *changes, text string) error {
	t := &Target{Percentile: 95}
	length := strings.ToLower(text)
	if part := percentile.FindStringSubmatch(length); part != nil {
		t.Percentile, _ = strconv.Atoi(part[1])
		length = part[2]
	}

	pieces := []string{length}
	if part := hoursAnd.FindStringSubmatch(length); part != nil {
		pieces = part[1:]
	}
	for _, piece := range pieces {
		number, unit := readMeasure(piece)
		if number < 0 || !timeUnit.MatchString(unit) {
			return fmt.Errorf("%.60q is not a percentile from p1 to p99 and a time, such as p95=2h or p50=10m", text)
		}
		t.Wait += Seconds(number * seconds[unit[0]])
	}
	c.target = t
	return nil
}
