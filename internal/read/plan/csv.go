package plan

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuledger/gpuledger/internal/read/tabular"
	"github.com/gpuledger/gpuledger/internal/text/terminal"
)

// writeCSV writes one figure a line, so that one sheet holds all of a plan's tables.
func writeCSV(p *Plan, out, aside io.Writer) error {
	var sheet csvSheet
	sheet.WriteString("scenario,model,of,figure,value\n")
	for _, purchase := range p.Purchases {
		sheet.row("plan", purchase.Model, p.Target.String()).add("hosts_to_add", purchase.Hosts)
	}
	for _, w := range p.Waits {
		w.each(func(scenario string, waits Percentiles) {
			sheet.row(scenario, w.Model, w.GPUs+" GPUs").addWaits(waits)
		})
	}
	for _, f := range p.Fleet {
		f.each(func(scenario string, u Use) {
			sheet.row(scenario, f.Model, "fleet").add("hosts", &u.Hosts).add("cards", &u.Cards).
				add("utilisation", u.Utilisation).add("stranded", &u.Stranded).add("cost", u.Cost)
		})
	}
	for _, n := range p.NeverRun {
		sheet.row(n.In, n.Model, n.Reason).add("jobs_never_run", &n.Jobs).add("card_hours_never_run", &n.CardHours)
	}
	for _, a := range p.Accuracy {
		sheet.row("replay", a.Model, allSizes+" GPUs").add("p50_off_seconds", a.P50).add("p95_off_seconds", a.P95)
	}
	for _, c := range p.Curves {
		for _, point := range c.Points {
			sheet.row("curve", c.Model, fmt.Sprint(point.Hosts, " hosts")).addWaits(point.Percentiles)
		}
	}

	words := slices.Concat([]string{p.Heading()}, p.Answers(), p.Notes)
	fmt.Fprint(aside, lines("", words...)+lines("WARNING: ", p.Warnings...))
	_, err := io.WriteString(out, sheet.String())
	return err
}

func (c Compared[T]) each(visit func(scenario string, figures T)) {
	visit("real", c.Real)
	visit("replay", c.Replay)
	visit("plan", c.Plan)
}

type csvSheet struct{ strings.Builder }

// A csvRow writes the figures that share their first cells.
type csvRow struct {
	sheet *csvSheet
	cells string
}

func (s *csvSheet) row(scenario, model, of string) csvRow {
	return csvRow{s, scenario + "," + tabular.CSVText(terminal.Printable(model)) + "," + tabular.CSVText(of)}
}

// add takes a pointer to a number, and leaves the cell empty for nil.
func (r csvRow) add(figure string, value any) csvRow {
	var cell string
	switch value := value.(type) {
	case *int:
		cell = number(value)
	case *Seconds:
		cell = number(value)
	case *float64:
		cell = number(value)
	}
	fmt.Fprintf(r.sheet, "%s,%s,%s\n", r.cells, figure, cell)
	return r
}

func (r csvRow) addWaits(waits Percentiles) {
	r.add("jobs", &waits.Jobs).add("p50_seconds", waits.P50).add("p95_seconds", waits.P95)
}

func number[N int | Seconds | float64](value *N) string {
	if value == nil {
		return ""
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(float64(*value), 'f', 4, 64), "0"), ".")
}
