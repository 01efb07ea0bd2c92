package refresh

import (
	"testing"
	"time"
)

func TestOnlyLateMessagesThatKeepComingAreABacklog(t *testing.T) {
	start := time.Now()
	at := func(ms int) time.Time { return start.Add(time.Duration(ms) * time.Millisecond) }
	for _, c := range []struct {
		late []int
		now  int
		want bool
	}{
		{nil, 0, false},
		{[]int{0, 400, 800}, 900, false},
		{[]int{0, 600, 1200}, 1300, true},
		{[]int{0, 600, 1200}, 2300, false},
		{[]int{0, 30_000, 60_000}, 60_100, false}, // the heartbeats of a host whose clock is behind
	} {
		var b backlog
		for _, ms := range c.late {
			b.note(at(ms))
		}
		if got := b.isOn(at(c.now)); got != c.want {
			t.Errorf("late at %v ms: at %d ms, got %t", c.late, c.now, got)
		}
	}
}
