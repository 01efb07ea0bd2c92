package gate

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAHungReadCostsOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for want, pass := range map[string]func(*Gate[string], time.Duration, func() (string, error)) (string, error){
			"late": (*Gate[string]).Do, "fresh": (*Gate[string]).Now,
		} {
			var g Gate[string]
			release, began := make(chan struct{}), time.Now()
			fresh := func() (string, error) { return "fresh", nil }
			_, first := pass(&g, time.Second, func() (string, error) { <-release; return "late", nil })
			_, second := pass(&g, time.Second, fresh)
			if !errors.Is(first, ErrHung) || !errors.Is(second, ErrHung) || time.Since(began) != time.Second {
				t.Errorf("got %v and %v after %v", first, second, time.Since(began))
			}
			close(release)
			synctest.Wait()
			if got, err := pass(&g, time.Second, fresh); got != want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		}
	})
}

func TestAPanicIsAnError(t *testing.T) {
	var g Gate[int]
	_, err := g.Do(time.Minute, func() (int, error) { panic("bad input") })
	if err == nil || !strings.Contains(err.Error(), "bad input") {
		t.Errorf("got %v", err)
	}
}
