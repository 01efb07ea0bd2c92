package probewire

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"
)

func recoverFrom(s *Session, frames ...[]byte) error {
	var journal []byte
	for _, f := range append(frames, frame(frameJournalEnd)) {
		journal = append(journal, f...)
		for len(journal)%journalAlignment != 0 {
			journal = append(journal, 0)
		}
	}
	for f, err := range JournalFrames(bytes.NewReader(journal)) {
		if err == nil {
			err = s.Apply(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var gemm = frame(frameCounter, wireCounter{HasEngine: 1, Engine: -5}, []byte("gemm"))

func TestTheJournalRaisesWhatWasReported(t *testing.T) {
	s := fed(t, opening, report, frame(frameStatus, wireStatus{}))
	s.TakeAll()
	err := recoverFrom(s, gemm, frame(frameCount, wireCount{0, 30, 3, 600, 7}),
		frame(frameCounter, wireCounter{ID: 1}, []byte("new")), frame(frameCount, wireCount{ID: 1, Calls: 4}),
		frame(frameEngine, wireEngine{-5, 0, 9}))
	if err != nil {
		t.Fatal(err)
	}

	r := s.TakeAll()
	old, added := r.Totals[0].Totals[0], r.Totals[0].Totals[1]
	got := fmt.Sprint(old.Calls, old.Timed, *old.TotalNS, *old.CorrectionNS, old.Weights, r.Kernels, added.Calls,
		added.TotalNS, r.Engines[0].Executions, r.Sessions[0].Recovered)
	if want := "30 3 18000 210 [15 15] [{new}] 4 <nil> 9 true"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheJournalLeavesAFinishedSessionAlone(t *testing.T) {
	s := fed(t, opening, report, status)
	s.TakeAll()
	err := recoverFrom(s, gemm, frame(frameCount, wireCount{0, 10, 2, 499, 7}))
	if r := s.TakeAll(); err != nil || r.Totals != nil || r.Sessions != nil {
		t.Errorf("%v: %+v", err, r)
	}
}

func TestABadJournalIsRefused(t *testing.T) {
	for want, input := range map[string][]byte{
		"does not belong":      status,
		"counter 7 is unknown": frame(frameCount, wireCount{ID: 7}),
		"cannot have been":     frame(frameCount, wireCount{0, 4, 4, math.MaxInt64/2 + 1, 0}),
		"over the limit":       []byte("GET / HTTP/1.1\r\n"),
	} {
		s := fed(t, opening, report, frame(frameStatus, wireStatus{}))
		err := recoverFrom(s, input)
		if err == nil || !strings.Contains(err.Error(), want) || s.TakeAll().Sessions[0].Recovered {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
