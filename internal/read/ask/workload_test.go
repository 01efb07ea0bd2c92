package ask_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/schema"
)

func TestHourQuestionsOnPaper(t *testing.T) {
	p := newPaper(t)
	p.send(sharedNode(p))
	day := func(n int) string { return p.monday.AddDate(0, 0, n).Format(time.DateOnly) }

	// Sunday's two hours are another week's. Monday has no data from 01:00 to 02:00 and from 04:00 on.
	p.answers("hours until="+day(0), "starting present granted touched busy no_data", day(-7)+"|16.0|8.0|5.0|3.5|0.0",
		day(0)+"|24.0|6.5|5.3|4.8|168.0")
	p.answers("usage", "week account user_name granted touched busy no_data", day(-7)+"|team-ann|ann|6.0|3.0|1.5|0.0",
		day(-7)+"|team-bob|bob|2.0|2.0|2.0|0.0",
		day(0)+"|team-bob|bob|4.0|4.0|4.0|2.0", day(0)+"|team-ann|ann|2.5|1.3|0.8|0.0")
	p.answers("usage per=Model", "week account user_name model granted", "*|*|*|MI300X|14.5")
	p.answers("usage per=user user=bob since="+day(0), "user_name granted", "bob|4.0")
	p.answers("idle-holders", "user_name granted never_touched idle_percent", "ann|8.5|4.3|50")
	p.answers("finding-cost", "code jobs granted idle not_busy worst_job", "GRANTED_IDLE|2|8.5|4.3|6.3|1")
	p.answers("demand", "cards peak cards_per_week full_on outlook", "8|6.0|||history is too short: 0 of 14 days")
}

// Each job runs for the same four hours, on one card of 192 GiB unless it says otherwise.
func TestPartitionFitOnPaper(t *testing.T) {
	p := newPaper(t)
	whole := p.Host("whole", simulate.MI300X)
	divided := p.Host("divided", simulate.MI300XCPX)
	plain := p.Host("plain", simulate.MI210)
	p.replay(whole, 0, 4,
		p.job("1", "ann", 0, 4, gpus(0, 1), gpus(0, 1), 10, 21), // an eighth has 24 GiB, less a tenth to spare
		p.job("2", "ann", 0, 4, gpus(2), gpus(2), 10, 22),
		p.job("3", "ann", 0, 4, gpus(3), gpus(3), 50, 1),
		p.job("4", "ann", 0, 4, gpus(4), gpus(4), 51, 1),
		p.job("5", "ann", 0, 4, gpus(5), gpus(5), 10, 87),
		p.job("6", "ann", 0, 4, gpus(6), nil, 0, 0))
	p.replay(divided, 0, 4, p.job("7", "ann", 0, 4, gpus(0), gpus(0), 8, 1))
	p.replay(plain, 0, 4, p.job("8", "ann", 0, 4, gpus(0), gpus(0), 8, 1))
	p.send(whole, divided, plain)
	p.answers("partition-fit", "job_id fits freed_hours", "1|1/8|7.0", "2|1/4|3.0", "3|1/2|2.0")
	p.answers("partition-savings", "fits jobs cards_freed", "1/2|1|0.5", "1/4|1|0.8", "1/8|1|1.8", "any|3|3.0")
}

// Jobs 1 to 3 follow each other on three MI210, an hour each, and card 2 takes half as long again.
// Job 4 has no GPU code of its own.
func TestKernelAndISAQuestionsOnPaper(t *testing.T) {
	p := newPaper(t)
	old, other := p.Host("old", simulate.MI210), p.Host("other", simulate.MI300X)
	jobs := []simulate.PastJob{p.job("4", "cat", 0, 1, gpus(3), gpus(3), 90, 1)}
	for i, target := range []string{"gfx90a", "gfx90a:xnack-", "gfx9-4-generic"} {
		job := p.job(fmt.Sprint(i+1), []string{"ann", "bob"}[i/2], float64(i), float64(i+1), gpus(0, 1, 2),
			gpus(0, 1, 2), 90, 1)
		job.Binaries = []schema.Binary{
			simulate.Program("/bin/solver", "gfx90a", target), simulate.Built("/lib/unused.so", "bundle", "gfx906"),
		}
		job.Kernels = []simulate.PastKernel{
			{Name: "gemm", Engine: new(simulate.HipBLASLt), Share: 0.4, Takes: 10 * time.Microsecond},
			{Name: "copy", Share: 0.2, Takes: time.Millisecond},
		}
		jobs = append(jobs, job)
	}
	// The totals come in two runs, so the second adds to the first's day.
	for _, hours := range [][2]float64{{0, 1.5}, {1.5, 3}} {
		old.Replay(simulate.Run{
			From: p.at(hours[0]), To: p.at(hours[1]), Jobs: jobs, Slowdown: map[int]float64{2: 1.5},
		})
		p.send(old)
	}
	p.replay(other, 0, 1)
	p.send(other)
	p.answers("kernels", "kernel engine gpu_hours percent jobs calls", "gemm|HIPBLASLT_ENGINE|4.2|66.7|3|1296000000",
		"copy||2.1|33.3|3|6480000")
	p.answers("engines", "engine gpu_hours percent", "HIPBLASLT_ENGINE|4.2|66.7")
	p.answers("slow-gpus", "host pci_address jobs times_as_long", "old|0000:45:00.0|3|1.50")
	p.answers("slow-gpus jobs=4", "host")
	p.answers("slow-gpus slower=1,6", "host")
	p.answers("isa-retirement isa=GFX90A", "user_name breaks moves unknown gpu_hours rebuild",
		"ann|2|0|0|6.0|/bin/solver", "bob|0|1|0|3.0|", "cat|0|0|1|1.0|")
	p.answers("isa-retirement isa=gfx942", "user_name")
}

// The trend is worked out from the rollup alone, so the test writes that. Each model has eight cards.
func TestTrendOnPaper(t *testing.T) {
	p := newPaper(t)
	for i, model := range []simulate.Model{simulate.MI210, simulate.MI250X, simulate.MI300X} {
		h := p.Host(fmt.Sprint("h", i), model)
		h.Replay(simulate.Run{From: time.Now().Add(-time.Minute), To: time.Now()})
		p.send(h)
	}
	p.Exec(`INSERT INTO cache.capacity_hour
		SELECT (current_date - ago)::timestamptz + hour * interval '1 hour', 'simulated', model, 3600000 * (8 - lost),
			3600000 * cards * (8 - lost) / 8, 3600000 * cards * (8 - lost) / 8, 0, 0, 3600000 * lost, 0, 0
		FROM generate_series(1, 20) ago, generate_series(0, 23) hour,
			LATERAL (SELECT CASE ago WHEN 5 THEN 1 WHEN 6 THEN 7 ELSE 0 END AS lost) outage,
			LATERAL (VALUES ('MI210', 6 - ago / 4.0), ('MI250X', 4 + ago % 2),
				('MI300X', CASE WHEN ago <= 14 THEN 8 - ago / 2.0 END)) demand (model, cards)
		WHERE cards IS NOT NULL
		ON CONFLICT DO NOTHING`)
	// The MI210 gain a quarter of a card a day, and reach 6 today.
	// The day on which seven eighths were silent does not count.
	p.answers("demand", "model peak cards_per_week full_on outlook",
		"MI210|5.8|1.8|"+time.Now().UTC().AddDate(0, 0, 8).Format(time.DateOnly)+"|growing, by 19 days of history",
		"MI250X|5.0|0.1||no clear growth",
		"MI300X|7.5|||history is too short: 13 of 14 days")
}
