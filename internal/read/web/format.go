package web

import (
	"fmt"
	"html/template"
	"math"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/gpuledger/gpuledger/internal/bus"
)

// formats are the templates' functions. A template passes a pointer where one takes a value,
// so whatever may be NULL goes inside "with".
var formats = template.FuncMap{
	"amount":  amount,
	"base":    path.Base,
	"capital": func(s string) string { return strings.ToUpper(s[:1]) + s[1:] },
	"bytes":   func(n int64) string { return humanize.IBytes(uint64(max(n, 0))) },
	"clip":    clip,
	"count":   func(n int) string { return humanize.Comma(int64(n)) },
	"count64": humanize.Comma,
	"factor":  func(n float64) string { return fmt.Sprintf("%.2f", n) },
	"first": func(n int, list any) any {
		return reflect.ValueOf(list).Slice(0, min(n, reflect.ValueOf(list).Len())).Interface()
	},
	"isNil":      func(list []string) bool { return list == nil },
	"options":    options,
	"severities": func() []string { return []string{"error", "warning"} },
	"known":      known,
	"links":      chainLinks,
	"rest":       func(n int, list any) int { return max(reflect.ValueOf(list).Len()-n, 0) },
	"join":       strings.Join,
	"length":     length,
	"percent":    percent,
	"plural":     plural,
	"simulated":  func(cluster string) bool { return cluster == bus.SimulatedCluster },
	"when":       when,
	"width": func(part, whole float64) string {
		return fmt.Sprintf("%.2f%%", 100*min(part/max(whole, 1e-9), 1))
	},
	"workloadPath": workloadPath,
}

// known writes what a pointer points to, or a question mark.
func known(value any) string {
	if target := reflect.Indirect(reflect.ValueOf(value)); target.IsValid() {
		return fmt.Sprint(target.Interface())
	}
	return "?"
}

// amount keeps a decimal only where it matters.
func amount(n float64) string {
	if n < 10 {
		return humanize.Ftoa(math.Round(n*10) / 10)
	}
	return humanize.Comma(int64(math.Round(n)))
}

func percent(part, whole float64) string {
	if whole == 0 {
		return "–"
	}
	if part > 0 && part < whole/200 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*part/whole)
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// when names the year only of a time long past.
func when(t time.Time) string {
	if time.Since(t).Abs() > 180*day {
		return t.UTC().Format("2 Jan 2006 15:04")
	}
	return t.UTC().Format("2 Jan 15:04")
}

// length writes the time between two moments in its two largest units.
func length(from, to time.Time) string {
	switch d := max(to.Sub(from), 0); {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h %02d min", d/time.Hour, d/time.Minute%60)
	default:
		return fmt.Sprintf("%d d %d h", d/time.Hour/24, d/time.Hour%24)
	}
}

// clip shortens text in its middle, since names that begin alike mostly differ at their end.
func clip(limit int, text string) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	head := (limit - 1) * 2 / 5
	return string(runes[:head]) + "…" + string(runes[len(runes)-(limit-1-head):])
}

// An option is one of a list from which a form lets the user choose.
type option struct {
	Value    string
	IsChosen bool
}

// options also offers a chosen value that a link has brought along.
func options(values []string, chosen string) (offered []option) {
	if chosen != "" && !slices.Contains(values, chosen) {
		values = append(slices.Clip(values), chosen)
	}
	for _, value := range values {
		offered = append(offered, option{value, value == chosen})
	}
	return offered
}
