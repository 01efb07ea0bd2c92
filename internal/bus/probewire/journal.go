package probewire

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"math"

	"github.com/gpuledger/gpuledger/schema"
)

// A JournalPlace says which of the sender's open files is its journal: the frames of its counters and engines,
// in memory that outlives it.
type JournalPlace struct {
	FD    int64
	Inode uint64
}

func (s *Session) journal(body []byte) error {
	if s.toldOfJournal {
		return errors.New("it is repeated")
	}
	place, _, err := decode[JournalPlace](body)
	if err != nil {
		return err
	}
	s.toldOfJournal = true
	s.place = &place
	return nil
}

// TakeJournalPlace returns the place once, after its frame. The probe then waits for an acknowledgement.
func (s *Session) TakeJournalPlace() *JournalPlace {
	place := s.place
	s.place = nil
	return place
}

// JournalFrames gives the frames of a journal, and then one that says that the counts are whole.
// They are for the session whose connection has ended.
func JournalFrames(journal io.ReaderAt) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		reader := bufio.NewReaderSize(io.NewSectionReader(journal, 0, maxJournal), maxName)
		for {
			frame, err := ReadFrame(reader)
			frame.inJournal = true
			if !yield(frame, err) || err != nil || frame.kind == frameJournalEnd {
				return
			}
			padding := (journalAlignment - frame.Size()%journalAlignment) % journalAlignment
			_, _ = reader.Discard(padding) // the next read fails if this does
		}
	}
}

// applyFromJournal skips the counters that have already come through the socket.
func (s *Session) applyFromJournal(f Frame) error {
	switch f.kind {
	case frameCounter, frameGraph:
		if w, _, err := decode[wireCounter](f.body); err == nil && int(w.ID) < len(s.counters) {
			return nil
		}
		return s.handle(f)
	case frameEngine:
		return s.handle(f)
	case frameCount:
		return s.count(f.body)
	case frameJournalEnd:
		s.changed = s.changed || !s.status.Finished
		s.status.Recovered = !s.status.Finished
		s.complete = true
		return nil
	default:
		return errors.New("its journal holds a frame that does not belong there")
	}
}

type wireCount struct{ ID, Calls, Timed, MeanNS, MeanCorrectionNS int64 }

// count raises a total to the journal's. The histogram is still that of the last report, scaled up.
func (s *Session) count(body []byte) error {
	w, _, err := decode[wireCount](body)
	if err != nil {
		return err
	}
	// A process that only closed its socket still counts, so the numbers may be of different moments.
	now := sums{
		calls:        w.Calls,
		timed:        min(w.Timed, w.Calls),
		totalNS:      times(w.Calls, w.MeanNS),
		correctionNS: times(w.Calls, w.MeanCorrectionNS),
	}
	c, err := s.counterFor(w.ID, now)
	if err != nil || (now.calls <= c.calls && now.timed <= c.timed) {
		return err
	}

	c.sums = now
	s.dirty[w.ID/schema.TotalsPerPart] = true
	return nil
}

// times gives an impossible total in place of one that overflows.
func times(calls, ns int64) int64 {
	if calls > 0 && (ns < 0 || ns > math.MaxInt64/calls) {
		return -1
	}
	return calls * ns
}
