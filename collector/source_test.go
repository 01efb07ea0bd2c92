package collector

import (
	"errors"
	"strings"
	"testing"
)

type sourceFunc func(*scan) error

func (f sourceFunc) scan(s *scan) error { return f(s) }

func TestAPanicInASourceIsAFailureAndItsStateIsSentLater(t *testing.T) {
	var missing map[string]int
	var wholeStates int
	w := &watched{source: sourceFunc(func(s *scan) error {
		missing["anything"]++
		if s.fresh {
			wholeStates++
		}
		return nil
	})}

	err := w.scanSafely(&scan{fresh: true})
	if !errors.Is(err, errPanic) || !strings.Contains(err.Error(), "nil map, in source_test.go:") {
		t.Errorf("got %v", err)
	}

	missing = map[string]int{}
	for range 2 {
		if err := w.scanSafely(&scan{}); err != nil {
			t.Error(err)
		}
	}
	if wholeStates != 1 {
		t.Errorf("the whole state was sent %d times", wholeStates)
	}
}
