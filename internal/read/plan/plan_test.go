package plan_test

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/plan"
	"github.com/gpuledger/gpuledger/schema"
)

func list(items ...string) []string { return items }

// threeInLine are three jobs that each fill a host for two hours.
func threeInLine(host string) []job {
	return []job{
		{host: host, start: 0, end: 2, gpus: 8},
		{host: host, start: 2, end: 4, gpus: 8},
		{host: host, start: 4, end: 6, gpus: 8},
	}
}

func TestAddingHostsAndGrowing(t *testing.T) {
	p := newPaper(t)
	p.host("a", simulate.MI300X, 0)
	p.jobs(threeInLine("a")...)

	text := p.says(plan.Request{Add: list("mi300x=1")},
		"MI300X all 3 3 2.0 h 2.0 h 0 s 4.0 h 4.0 h 2.0 h", "MI300X 1 2 100% 100% 50% 0.0 0.0 0.0",
		"p50 is exact, and p95 is exact yes", "rest on only 3 jobs")
	if strings.Contains(text, "cost") {
		t.Errorf("there is a cost, and no price: %s", text)
	}
	p.says(plan.Request{TargetWait: "p95=2h"}, "add 1 host, for a wait of 2.0 h; with one fewer it is 4.0 h")
	p.says(plan.Request{TargetWait: "p50 = 2h"}, "met with no further host, at 2.0 h")
	p.says(plan.Request{TargetWait: "1h 30min", Growth: "200%"},
		"add 8 hosts, for a wait of 0 s", "from 3 jobs (48 card-hours) to 9 jobs (144 card-hours)")
	p.says(plan.Request{Growth: "200"}, "67% of the jobs for MI300X have not started by the period's end")
	p.says(plan.Request{Add: list("MI300X=1"), Curve: true}, "1 2.0 h 4.0 h plan: 2 0 s 2.0 h 3 0 s 0 s")

	p.Exec("INSERT INTO site_prices VALUES ('MI300X', '2020-01-01', 1), ('MI300X', current_date - 1, 25)")
	p.says(plan.Request{Add: list("MI300X=1")}, "0.0 1,200 2,400")
}

func TestAReplayThatIsFarOffSaysSo(t *testing.T) {
	p := newPaper(t)
	p.host("a", simulate.MI300X, 0)
	p.jobs(job{host: "a", end: 1, gpus: 1}, job{host: "a", start: 3, end: 4, gpus: 2}) // as under a quota
	p.says(plan.Request{}, "Do not trust the waits for MI300X", "p95 is 3.0 h too short no", "9% 9% 9% 5.8 0.0 0.0")
}

func TestTheFleetIsAsItWas(t *testing.T) {
	p := newPaper(t)
	p.host("a.example.org", simulate.MI300X, 0)
	p.host("other", simulate.MI300X, 0)
	p.host("late", simulate.MI300X, 48)
	p.listing.Nodes = []*schema.Offer{
		{Node: "a", GPUs: new(int32(8)), Partitions: list("main")},
		{Node: "other", GPUs: new(int32(8)), Partitions: list("debug")},
		{Node: "drained", GPUs: new(int32(8)), GPUType: new("mi300x"), Flags: list("DRAIN")},
		{Node: "login", Partitions: list("main")},
	}
	jobs := append(threeInLine("a"),
		job{host: "a", ready: 50, start: 50, end: 52, gpus: 8},
		job{host: "late", ready: 50, start: 50, end: 52, gpus: 8})
	for i := range jobs {
		jobs[i].partition = "main"
	}
	p.jobs(jobs...)
	p.Exec("UPDATE ledger.offer SET read_at = $1 WHERE node = 'drained'", p.at(-1))

	p.says(plan.Request{}, "MI300X all 5 5 0 s 0 s 0 s 4.0 h 4.0 h 4.0 h", "MI300X 4 4")
}

func TestWhatRanAtTheStartHoldsItsGPUs(t *testing.T) {
	p := newPaper(t)
	p.host("a", simulate.MI300X, 0)
	waiting := &schema.Accounting{
		Job: schema.Job{Scheduler: "slurm", JobID: "9"}, State: new("PENDING"), AskedGPUs: new(int32(16)),
		SubmittedAt: p.at(40), EligibleAt: new(p.at(40)), AskedNodes: new(int32(1)),
	}
	p.listing.Jobs = []*schema.Accounting{waiting}
	p.jobs(job{host: "a", start: 20, end: 26, gpus: 8},
		job{host: "a", ready: 25, start: 26, end: 27, gpus: 8},
		job{host: "a", start: 28, end: 30, gpus: 8, isUnbooked: true},
		job{host: "a", ready: 29, start: 30, end: 31, gpus: 8})

	p.says(plan.Request{Since: p.at(24).Format(time.DateOnly)},
		"MI300X all 2 2 1.0 h 1.0 h 1.0 h 1.0 h 1.0 h 1.0 h", "With no time of submission: 1 job (16 card-hours)",
		"Still waiting: 1 job", "replay MI300X it needs more hosts than there are 9")
}

func TestAJobMovesOnlyWithEvidence(t *testing.T) {
	p := newPaper(t)
	p.host("new", simulate.MI300X, 0)
	p.host("old", simulate.MI210, 0)
	p.host("older", simulate.MI250X, 0)
	both := list("gfx90a", "gfx942")
	p.jobs(
		job{host: "old", end: 4, gpus: 1, targets: both, kernelTakes: 3 * time.Millisecond},
		job{host: "old", end: 2, first: 1, gpus: 1, targets: list("gfx90a")},
		job{host: "old", end: 3, first: 2, gpus: 1},
		job{host: "new", end: 5, gpus: 1, targets: both, gib: 100, kernelTakes: time.Millisecond},
		job{host: "new", end: 6, first: 1, gpus: 1, targets: both, gib: 60},
		job{host: "new", end: 7, first: 2, gpus: 1, isUnseen: true})

	up := plan.Request{Retire: list("MI210"), MoveTo: "MI300X"}
	p.says(up, "Moved to MI300X: 1 job (4 card-hours), at the same speed", "leaves 2 jobs with nowhere to run",
		"its code has no target for the other model 2 1 2",
		"unknown whether its code has a target for the other model 3",
		"unknown whether 1 job (3 card-hours) could move", "suggest --speed 3 from MI210 to MI300X",
		"MI300X 1 1 32% 32% 39%")
	up.MoveUnknown, up.Speed = true, "2x"
	p.says(up, "Moved to MI300X: 2 jobs (7 card-hours), at 2 times the speed", "MI300X 1 1 32% 32% 38%")

	p.says(plan.Request{Retire: list("MI210"), MoveTo: "MI250X"}, "Moved to MI250X: 3 jobs", "nothing suggests")
	p.says(plan.Request{Retire: list("MI300X"), MoveTo: "MI210"},
		"Moved to MI210: 1 job (6 card-hours)", "its peak memory does not fit the other model 4")
	p.says(plan.Request{Retire: list("MI210=all")}, "no host of its model is left to it 1 3 9")
}

func TestPartitionsAndIdleGPUs(t *testing.T) {
	p := newPaper(t)
	p.host("a", simulate.MI300X, 0)
	p.host("b", simulate.MI300X, 0)
	p.jobs(
		job{host: "a", end: 8, gpus: 2, busy: 5, gib: 4},
		job{host: "a", end: 8, first: 2, gpus: 1, busy: 20, gib: 4},
		job{host: "a", end: 8, first: 3, gpus: 4, idle: 3},
		job{host: "a", end: 8, first: 7, gpus: 1, idle: 1},
		job{host: "c", end: 8, gpus: 2})

	p.says(plan.Request{Partition: list("MI300X=cpx:1")}, "On the new partitions: 1 job (16 card-hours)",
		"MI300X/8 0 1 – – 3%")
	p.says(plan.Request{Partition: list("MI300X=QPX:1")}, "On the new partitions: 2 jobs (24 card-hours)")
	p.says(plan.Request{Partition: list("MI300X=CPX")}, "no host of its model is left to it 3 3 48")
	p.says(plan.Request{ReclaimIdle: true}, "taken from 2 jobs (32 card-hours)", "MI300X 2 2 50% 50% 25%",
		"The use of 1 job (16 card-hours) is unknown")
	p.says(plan.Request{ReclaimIdle: true, Growth: "50%"}, "to 7 jobs (88 card-hours)") // 1, 2 and 5 are repeated
}

const sacct = `JobIDRaw|Partition|State|Submit|Start|End|AllocTRES|NodeList|Timelimit
1|gpu|COMPLETED|2025-03-01T10:00:00|2025-03-01T10:00:00|2025-03-01T12:00:00|gres/gpu:mi250x=2|n1|03:00:00
2|gpu|COMPLETED|2025-03-01T10:00:00|2025-03-01T10:00:00|2025-03-01T12:00:00|gres/gpu:mi250x=2|n1|03:00:00
3|gpu|COMPLETED|2025-03-01T10:30:00|2025-03-01T12:00:00|2025-03-01T13:00:00|gres/gpu:mi250x=8|n[1-2]|01:00:00
4|gpu|FAILED|2025-03-01T11:00:00|2025-03-01T11:00:00|2025-03-01T11:30:00|gres/gpu:mi250x=4|n2|01:00:00
5|gpu|COMPLETED|2025-03-01T11:40:00|2025-03-01T13:00:00|2025-03-01T14:00:00|gres/gpu:mi250x=1|n2|02:00:00
`

func TestSacctsOutputIsEnough(t *testing.T) {
	p := newPaper(t)
	march := plan.Request{Until: "31 March 2025"}
	p.says(march, "needs the scheduler's record")
	p.importSacct("lab", sacct)
	p.says(plan.Request{}, "has submissions from 2025-03-01 to 2025-03-01, and none in the period")
	p.says(march, "MI250X all 5 5 0 s 0 s 0 s 1.5 h 1.5 h 1.5 h", "MI250X 1 1 1 1.3 h 1.3 h", "MI250X 2 2 59% 59% 59%",
		"Only jobs' records tell of 2 hosts")

	p.Exec("INSERT INTO site_prices VALUES ('mi250x', '2020-01-01', 1)")
	march.Add = list("MI250X=2")
	p.says(march, "32 64")
	text, err := p.try(march, "JSON")
	p.Must(err)
	var decoded plan.Plan
	p.Must(json.Unmarshal([]byte(text), &decoded))
	if again, _ := p.try(march, "json"); again != text || *decoded.Waits[0].Real.P95 != 5400 {
		t.Errorf("the JSON is wrong, or differs from one run to the next:\n%s\n%s", text, again)
	}

	text, err = p.try(march, "csv")
	p.Must(err)
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	p.Must(err)
	for _, want := range [][]string{
		{"real", "MI250X", "all GPUs", "p95_seconds", "5400"}, {"plan", "MI250X", "fleet", "utilisation", "0.2969"},
	} {
		if !slices.ContainsFunc(rows, func(row []string) bool { return slices.Equal(row, want) }) {
			t.Errorf("the CSV lacks %q:\n%s", want, text)
		}
	}

	p.importSacct("bare", strings.NewReplacer("|NodeList", "|Comment").Replace(sacct))
	p.says(march, "set --cluster to one of bare, lab")
	march.Cluster = "Bare"
	p.says(march, "no host of bare is known", "NodeList")
}

func TestWhatMakesNoSenseIsRefused(t *testing.T) {
	p := newPaper(t)
	p.host("a", simulate.MI300X, 0)
	p.host("b", simulate.MI210, 0)
	p.jobs(threeInLine("a")...)

	for want, request := range map[string]plan.Request{
		`did you mean "MI300X"? Choose from MI210, MI300X`:  {Add: list("MI300=1")},
		`"-4" is not a number of hosts of MI300X from 1 to`: {Add: list("MI300X=-4")},
		"say how many hosts":                 {Add: list("MI300X")},
		"MI300X is given twice":              {Add: list("MI300X=1", "mi300x=2")},
		"hosts of MI210 from 1 to 1":         {Retire: list("MI210=2")},
		"with one of DPX, QPX, CPX":          {Partition: list("MI300X=TPX:1")},
		"of this fleet's models, MI300X can": {Partition: list("MI210=CPX:1")},
		"no host of MI300X is left":          {Retire: list("MI300X"), Partition: list("MI300X=CPX:1")},
		"add --retire MODEL":                 {MoveTo: "MI300X"},
		"MI210 is being retired itself":      {Retire: list("MI210"), MoveTo: "MI210"},
		"are for jobs that move":             {Speed: "2"},
		"not a factor from 0.01 to 100":      {Speed: "0"},
		"not a percentage from 0% to 1000%":  {Growth: "-5%"},
		"may be a factor or a percentage":    {Growth: "1.4"},
		"such as p95=2h":                     {TargetWait: "p100=2"},
		"is after --until":                   {Since: "today", Until: "yesterday"},
		`--since: "then" is not a date`:      {Since: "then"},
		"set --cluster to one of simulated":  {Cluster: "other"},
	} {
		if _, err := p.try(request, "table"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %s", request, err, want)
		}
	}
}

func TestTheDemoAnswersEachKindOfChange(t *testing.T) {
	p := newPaper(t)
	p.Demo()
	text := p.says(plan.Request{Since: "90d", Add: list("MI300X=16")}, "on simulated data", "MI300X 9 25")
	// The past of the two divided hosts changes with the date, and on some their replay is rightly warned of.
	others := strings.ReplaceAll(text, "Do not trust the waits for MI300X/8.", "")
	if strings.Contains(others, "Do not trust") || strings.Contains(text, "never run") {
		t.Errorf("the demo's own fleet is not replayed well: %s", text)
	}
	p.says(plan.Request{Growth: "40%", TargetWait: "p95=2h"}, "For p95 within 2.0 h on MI300X: add")
	p.says(plan.Request{Retire: list("MI210"), MoveTo: "MI300X"}, "its code has no target", "suggest --speed 2 ")
	p.says(plan.Request{Partition: list("MI300X=CPX:4")}, "MI300X/8 1 5", "unknown whether")
	p.says(plan.Request{ReclaimIdle: true}, "Untouched GPUs are taken from")
}
