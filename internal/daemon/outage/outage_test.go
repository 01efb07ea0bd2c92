package outage

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var errAway = errors.New("away")

func TestAnHourOfOutageTakesAFewLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log, began, tries := Log{Logger: slog.New(slog.NewJSONHandler(&out, nil)), Activity: "publish"}, time.Now(), 0
		err := log.Retry(t.Context(), func() error {
			if tries++; time.Since(began) < time.Hour {
				return errAway
			}
			return nil
		})
		lines := strings.Split(strings.TrimSpace(out.String()), "\n")
		const firstFailure = `"activity":"publish","failures":1,"error":"away"`
		if err != nil || len(lines) != 13 ||
			!strings.Contains(lines[0], firstFailure) || !strings.Contains(lines[12], "recovered") {
			t.Errorf("%v\n%s", err, &out)
		}
		if late := time.Since(began) - time.Hour; tries > 1810 || late > 4*time.Second {
			t.Errorf("%d tries, and the last came %s late", tries, late)
		}
	})
}

func TestFailingAndRecoveringByTurnsDoesNotFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := Log{Logger: slog.New(slog.NewTextHandler(&out, nil))}
		for range 600 {
			log.Note(errAway)
			log.Note(nil)
			time.Sleep(time.Second)
		}
		failing, recovered := strings.Count(out.String(), "failing"), strings.Count(out.String(), "recovered")
		if failing != 10 || recovered != 10 {
			t.Errorf("ten minutes gave:\n%s", &out)
		}
	})
}

func TestRetryEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		log := Log{Logger: slog.New(slog.DiscardHandler)}
		if err := log.Retry(ctx, func() error { return errAway }); !errors.Is(err, errAway) {
			t.Error(err)
		}
	})
}
