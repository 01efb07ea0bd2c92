package web

import (
	"testing"
	"time"
)

func TestChartsShowOutagesAndBridgeRareSamples(t *testing.T) {
	// Each character is a minute: a reading, or none.
	for readings, want := range map[string]string{
		"xxx...xxx":   "M0 50.0V50.0H1V50.0H2V50.0H3M6 50.0V50.0H7V50.0H8V50.0H9",
		"x.x.x":       "M0 50.0V50.0H1V50.0H2V50.0H3V50.0H4V50.0H5",
		"..x......x.": "M2 50.0V50.0H3M9 50.0V50.0H10",
	} {
		from := time.Now().Truncate(time.Hour)
		var points []point
		for i, reading := range readings {
			if reading == 'x' {
				points = append(points, point{from.Add(time.Duration(i) * time.Minute), []*float64{new(50.0)}})
			}
		}
		shown := period{from, from.Add(time.Duration(len(readings)) * time.Minute), time.Minute}
		if got := newChart("", "", 100, shown, points, series{IsLine: true}).Series[0].Path; got != want {
			t.Errorf("%s is drawn as %s, want %s", readings, got, want)
		}
	}
}
