package ask_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/schema"
)

// price enters prices as a site would. MONDAY stands for that day.
func (p paper) price(values string) {
	p.Helper()
	values = strings.ReplaceAll(values, "MONDAY", p.monday.Format("date '2006-01-02'"))
	_, err := p.Connect(local.Owner).Exec(p.Context(), "INSERT INTO site_prices VALUES "+values)
	p.Must(err)
}

// costs checks what a job's report says that it cost.
func (p paper) costs(id, want string) {
	p.Helper()
	job, err := report.Find(p.Context(), p.Reader, id, "")
	p.Must(err)
	r, err := report.Load(p.Context(), p.Reader, job)
	p.Must(err)
	if got := fmt.Sprint(r.Cost); got != want {
		p.Errorf("job %s cost %s, want %s", id, got, want)
	}
}

func TestCostsShowOnlyWhereThereIsAPrice(t *testing.T) {
	p := newPaper(t)
	a, b := p.Host("a", simulate.MI300X), p.Host("b", simulate.MI210)
	p.replay(a, 0, 40, p.job("1", "ann", 22, 27, gpus(0, 1, 2), gpus(0), 100, 1))
	p.replay(b, 0, 40, p.job("2", "bob", 1, 3, gpus(0, 1), gpus(0), 100, 1))
	p.send(a, b)
	monday := p.monday.Format(time.DateOnly)
	statement := "statement per=user since=" + monday + " until=today"
	p.answers("idle-holders", "user_name cost", "ann|", "bob|")
	p.answers("finding-cost", "code lost cost", "GRANTED_IDLE|12.0|")
	p.answers(statement, "name cost unpriced_hours", "ann||15.00", "bob||4.00", "(total)||19.00")
	p.costs("1", "<nil>")

	// Ann leaves two cards idle for two hours at the first price, and for three at the second.
	p.price("('mi300x', MONDAY - 9, 99), ('AMD Instinct MI300X', MONDAY, 2), ('MI300X', MONDAY + 1, 3)")
	p.answers("idle-holders", "user_name cost", "ann|26.00", "bob|")
	p.answers("finding-cost", "code lost cost", "GRANTED_IDLE|12.0|26.00")
	p.answers("finding-cost until="+monday, "code lost cost", "GRANTED_IDLE|6.0|8.00")
	p.answers(statement, "name granted used wasted cost unpriced_hours",
		"ann|15.00|5.00|10.00|39.00|0.00", "bob|4.00|2.00|2.00||4.00", "(total)|19.00|7.00|12.00|39.00|4.00")
	p.costs("1", "39.00 for its cards (26.00 of that untouched)")
	p.costs("2", "<nil>")

	p.price("('MI300X', MONDAY + 2, NULL), ('KWH', MONDAY + 1, 0.5)")
	p.expect("SELECT model, lower(during) - MONDAY, card_hour, kwh FROM prices WHERE during @> MONDAY + 2 ORDER BY 1",
		"MI210|1|NULL|0.5", "MI300X|2|NULL|0.5")
	// On the second day, one card draws 750 W for three hours and two draw 150 W.
	p.costs("1", "39.00 for its cards (26.00 of that untouched), and 1.58 for energy")
	for _, bad := range []string{"('MI210', now(), -1)", "('MI210', now(), 'NaN')", "(' MI210', now(), 1)",
		"('kwh', '" + p.at(24).Format(time.DateOnly) + "', 1)"} {
		if _, err := p.Admin.Exec(t.Context(), "INSERT INTO site_prices VALUES "+bad); err == nil {
			t.Errorf("%s was taken as a price", bad)
		}
	}
}

// A billed job is one whose hours the test works out by itself.
type billed struct {
	account, user, partition string
	from, to                 time.Time
	granted, used            int
	isWatched                bool
}

// billMonthsEnd stores jobs of odd lengths around a moment, on a host with a collector and on one without.
func billMonthsEnd(p paper, end time.Time) (jobs []billed) {
	random := rand.New(rand.NewPCG(19, 0))
	from, to := end.Add(-60*time.Hour), end.Add(60*time.Hour)
	var seen []simulate.PastJob
	var records []*schema.Accounting
	for lane := range 8 {
		for at := from; to.Sub(at) > 31*time.Hour; {
			j := billed{
				account: fmt.Sprint("team", random.IntN(3)), user: fmt.Sprint("user", random.IntN(7)),
				partition: fmt.Sprint("part", random.IntN(2)),
				granted:   2, used: 1 + random.IntN(2), isWatched: lane < 4,
			}
			j.from = at.Add(time.Duration(60+random.IntN(3600)) * time.Second)
			j.to = j.from.Add(time.Duration(600+random.IntN(29*3600)) * time.Second)
			at = j.to
			jobs = append(jobs, j)

			id, place := fmt.Sprint(len(jobs)), "unwatched"
			if held := gpus(2*lane, 2*lane+1); j.isWatched {
				place = "watched=" + simulate.List(held)
				seen = append(seen, simulate.PastJob{
					ID: id, User: j.user, Account: j.account, From: j.from, To: j.to,
					Granted: held, Uses: held[:j.used],
				})
			}
			record := booked(id, j.from, j.to, 2, place)
			record.User, record.Account, record.Partition = &j.user, &j.account, &j.partition
			record.GPUType = new("mi210")
			records = append(records, record)
		}
	}

	h := simulate.NewHost(p.TempDir(), "watched", simulate.MI210, from)
	h.Replay(simulate.Run{From: from, To: to, Jobs: seen})
	p.send(h)
	p.book(records...)
	return jobs
}

func TestAStatementMatchesAnIndependentSum(t *testing.T) {
	p := newPaper(t)
	year, month, _ := time.Now().UTC().AddDate(0, 0, -3).Date()
	jobs := billMonthsEnd(p, time.Date(year, month, 1, 0, 0, 0, 0, time.UTC))
	const before, after = 1.37, 2.11 // the price changes on the month's second day
	p.price(fmt.Sprintf("('MI210', '2000-01-01', %v), ('MI210', '%d-%d-02', %v)", before, year, month, after))

	for _, zone := range []string{"UTC", "America/Los_Angeles", "Asia/Tokyo"} {
		location, err := time.LoadLocation(zone)
		p.Must(err)
		change := time.Date(year, month, 2, 0, 0, 0, 0, location)
		for _, month := range []time.Month{month - 1, month} {
			first := time.Date(year, month, 1, 0, 0, 0, 0, location)
			next := first.AddDate(0, 1, 0)
			var totals []string
			for _, per := range []string{"account", "user", "partition"} {
				want := map[string][5]float64{}
				for _, j := range jobs {
					hours, dearer := j.hoursIn(first, next), j.hoursIn(change, next)
					figures := [5]float64{2 * hours, 0, 0, 2 * hours, 2 * (before*(hours-dearer) + after*dearer)}
					if j.isWatched {
						figures[1], figures[2], figures[3] = float64(j.used)*hours, float64(2-j.used)*hours, 0
					}
					name := map[string]string{"account": j.account, "user": j.user, "partition": j.partition}[per]
					want[name], want["(total)"] = sum(want[name], figures), sum(want["(total)"], figures)
				}
				totals = append(totals, p.checkStatement(want, "per="+per, "zone="+zone, first.Format("month=2006-01")))
			}
			if len(slices.Compact(totals)) != 1 {
				t.Errorf("the total depends on the lines: %q", totals)
			}
		}
	}
}

func (j billed) hoursIn(since, until time.Time) float64 {
	return float64(max(min(j.to.Unix(), until.Unix())-max(j.from.Unix(), since.Unix()), 0)) / 3600
}

func sum(a, b [5]float64) [5]float64 {
	for i := range a {
		a[i] += b[i]
	}
	return a
}

// checkStatement compares each line, and checks that they add up to the last, which it returns.
func (p paper) checkStatement(want map[string][5]float64, arguments ...string) string {
	header, rows, err := p.run("statement", arguments...)
	p.Must(err)
	total := rows[len(rows)-1]
	for i, column := range []string{"granted", "used", "wasted", "unknown", "cost"} {
		var centsLeft float64
		for n, row := range rows {
			name := row[slices.Index(header, "name")]
			got, err := strconv.ParseFloat(row[slices.Index(header, column)], 64)
			p.Must(err)
			if math.Abs(got-want[name][i]) > 0.0101 {
				p.Errorf("%s: %s of %s is %v, want %.3f", arguments, column, name, got, want[name][i])
			}
			if n == len(rows)-1 {
				got = -got
			}
			centsLeft += math.Round(100 * got)
		}
		if centsLeft != 0 {
			p.Errorf("%s: the lines of %s are %v hundredths off their total", arguments, column, centsLeft)
		}
	}
	if total[slices.Index(header, "name")] != "(total)" || want["(total)"][0] < 100 {
		p.Errorf("%s ends in %q, and should have %v", arguments, total, want["(total)"])
	}
	return strings.Join(total, " ")
}

// checkEnergyIsBilled holds a statement of all time against the daily totals.
func (p paper) checkEnergyIsBilled() {
	p.price("('kWh', '2000-01-01', 0.25)")
	_, rows, err := p.run("statement", "since=30d")
	p.Must(err)
	want := p.Rows(`SELECT round(sum(granted_hours)::numeric, 2), round(sum(energy_kwh)::numeric, 2),
		round(sum(energy_kwh)::numeric / 4, 2) FROM usage_daily`)
	if total := rows[len(rows)-1]; total[3]+"|"+total[7]+"|"+total[8] != want[0] {
		p.Errorf("the total is %q, and usage_daily has %s", total, want)
	}
}
