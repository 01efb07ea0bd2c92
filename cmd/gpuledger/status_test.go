package main

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheTimeLimitDoesNotHideWhyStatusWaited(t *testing.T) {
	first, last := errors.New("the ingester fails"), errors.New("cut short")
	for reached, want := range map[progress]error{checking: first, waiting: last} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			err := keepTrying(t.Context(), time.Minute, func(ctx context.Context) (progress, error) {
				tries++
				if tries == 1 {
					return checking, first
				}
				<-ctx.Done()
				return reached, last
			})
			if tries != 2 || !errors.Is(err, want) {
				t.Errorf("got %q after %d tries, and want %q", err, tries, want)
			}
		})
	}
}
