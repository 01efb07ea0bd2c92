package ask_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/read/ask"
)

func TestEveryQuestionHasAnAnswerOnTheDemo(t *testing.T) {
	p := newPaper(t)
	p.Demo()
	values := map[string]string{
		"at": "yesterday", "since": "3w", "until": "today", "cluster": "simulated", "model": "mi300x",
		"account": "vision", "user": "user2",
		"isa": "gfx90a", "per": "week", "top": "5", "gpus": "2", "nodes": "1", "jobs": "2", "slower": "1.2",
		"failures per": "cause", "queue per": "account", "statement per": "user",
		"zone": "europe/berlin",
	}
	for _, q := range ask.Questions() {
		if len(q.About) == 0 || !strings.HasSuffix(q.About[0], "?") || len(q.Parameters) == 0 {
			t.Errorf("%s must open with its question, and declare its parameters", q.Name)
		}
		if takes(q, "since") != takes(q, "until") {
			t.Errorf("%s must take both ends of its period", q.Name)
		}
		if len(p.Rows(q.SQL)) == 0 {
			t.Errorf("%s, pasted as it is, gives no rows", q.Name)
		}
		var arguments []string
		for _, parameter := range q.Parameters {
			value := cmp.Or(values[q.Name+" "+parameter.Name], values[parameter.Name])
			arguments = append(arguments, parameter.Name+"="+value)
		}
		if _, rows, err := p.run(q.Name, arguments...); err != nil || len(rows) == 0 {
			t.Errorf("%s %s gives %d rows and error %v", q.Name, arguments, len(rows), err)
		}
	}
	for _, q := range ask.Questions() {
		if !takes(q, "until") || q.Name == "demand" { // which lists the fleet in any case
			continue
		}
		if _, rows, err := p.run(q.Name, "until=40d"); err != nil || len(rows) > 0 {
			t.Errorf("%s gives %q and error %v for the time before the fleet", q.Name, rows, err)
		}
	}
	p.answers("demand until=40d", "peak", "", "", "")
	p.Expect("SELECT count(*) FROM refresh_failures", "0")
	p.answers("slow-gpus", "host pci_address", "sim-mi250x-a|0000:45:00.0")
	// No job shares a GPU in the past, so the three rollups must agree on it.
	p.Expect(`SELECT abs((SELECT sum(granted_hours) FROM capacity_hourly WHERE hour < current_date - 1)
		- (SELECT sum(granted_hours - scheduler_hours) FROM usage_daily WHERE day < current_date - 1)) < 0.01,
		abs((SELECT sum(busy_hours) FROM job_usage) - (SELECT sum(busy_hours) FROM usage_daily)) < 0.01`, "t|t")
	p.checkEnergyIsBilled()
}

func takes(q ask.Question, parameter string) bool {
	return slices.ContainsFunc(q.Parameters, func(p ask.Parameter) bool { return p.Name == parameter })
}

func TestWhatUsersType(t *testing.T) {
	p := newPaper(t)
	p.Rows("SET timezone = 'Asia/Tokyo'") // answers are in UTC whatever the server's zone
	echo := ask.Question{
		Name: "echo", Parameters: []ask.Parameter{{Name: "at", Type: "timestamptz"}, {Name: "text", Type: "text"}},
		SQL: "SELECT text, to_char(at, 'YYYY-MM-DD HH24:MI') FROM (SELECT\n" +
			"    now()::timestamptz AS at, -- a time\n" +
			"    ''::text AS text -- any\n) asked",
	}
	run := func(arguments ...string) string {
		var out strings.Builder
		if err := echo.Run(t.Context(), &out, p.Reader, "csv", arguments); err != nil {
			return err.Error()
		}
		return out.String()
	}
	daysAgo := func(n int) string { return time.Now().UTC().AddDate(0, 0, -n).Format(time.DateOnly) }
	for want, spellings := range map[string][]string{
		"2025-01-31 00:00": {
			"2025-01-31", "2025/1/31", "2025.01.31", "20250131", "31 Jan 2025", "January 31st, 2025", "31-Jan-2025",
			"31.01.2025", "31/01/2025", "1/31/2025",
		},
		"2025-02-01 00:00": {"2025-02", "Feb 2025", "february-2025", "1.2.2025", " 2025-02-01 "},
		"2025-01-31 09:30": {"2025-01-31 09:30", "2025-01-31T09:30:00Z", "2025-01-31T10:30+01:00", "31.1.2025 9:30"},
		daysAgo(1):         {"yesterday", "Yesterday", "1d", "24h"},
		daysAgo(7):         {"7d", "-7d", "7 days ago", "1w", "last week"},
		"may have the day or the month first: write 2025-02-01 or 2025-01-02": {"01/02/2025", "1-2-2025"},
		"needs a year of four digits":                                         {"01/02/25", "25.1.31"},
		"is not a date such as": {
			"soon", "2025-02-30", "31/31/2025", "infinity", "7", "0001-01-01", "Jan 31", "'; DROP VIEW jobs; --",
		},
	} {
		for _, typed := range spellings {
			if got := run("at=" + typed); !strings.Contains(got, want) {
				t.Errorf("at=%s gives %q, want %q", typed, got, want)
			}
		}
	}
	if hostile := "x' AS text) a; DROP VIEW jobs; -- $1"; !strings.Contains(run("text="+hostile, "at=today"), hostile) {
		t.Errorf("text did not stay text: %s", run("text="+hostile))
	}

	p.send(sharedNode(p))
	for line, want := range map[string]string{
		"invetory":                                `question "invetory" is unknown: did you mean "inventory"?`,
		"usage snce=7d":                           `parameter "snce" is unknown: did you mean "since"?`,
		"usage per=week,acount":                   `per: "acount" is unknown: did you mean "account"?`,
		"usage model=MI300":                       `"MI300" is unknown: did you mean "MI300X"? Choose from MI300X`,
		"statement zone=Berlin":                   `did you mean "Europe/Berlin"?`,
		"statement month=2025-01 since=7d":        "give either month, or since and until",
		"usage user=anne":                         `user: "anne" is unknown: did you mean "ann"?`,
		"usage 7d":                                `"7d" is not PARAMETER=VALUE`,
		"usage since=7d since=8d":                 "since is given twice",
		"hours since=2025-02-02 until=2025-02-01": "since (2025-02-02) is after until (2025-02-01)",
		"can-start gpus=0":                        "is not a whole number from 1 up",
		"slow-gpus slower=much":                   "is not a number such as 1.15",
	} {
		words := strings.Fields(line)
		if _, _, err := p.run(words[0], words[1:]...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", line, err, want)
		}
	}
	p.answers("Idle_Holders.sql TOP=1", "user_name", "ann")
}
