package main

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestTheTimeLimitDoesNotHideWhyStatusWaited(t *testing.T) {
	first, last := errors.New("the ingester fails"), errors.New("cut short")
	for reached, want := range map[progress]error{checking: first, waiting: last} {
		tries := 0
		err := keepTrying(t.Context(), 500*time.Millisecond, func(ctx context.Context) (progress, error) {
			if tries++; tries == 1 {
				return checking, first
			}
			<-ctx.Done()
			return reached, last
		})
		if tries > 1 && !errors.Is(err, want) {
			t.Errorf("got %q, and want %q", err, want)
		}
	}
}
