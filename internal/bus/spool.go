package bus

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/gpuledger/gpuledger/schema"
)

// A Spool keeps one host's messages on disk until the broker has them: a file a message,
// in a folder a lane. A file holds the subject, a line feed and the message.
type Spool struct {
	dir      string
	maxBytes int64
	// tally is locked while the spool is open, and holds the drops that no heartbeat has
	// reported yet. It is rewritten in place, which works on a full disk.
	tally *os.File

	mu      sync.Mutex
	queues  map[schema.Lane]*queue
	bytes   int64
	dropped Drops
	lost    int64 // all drops since the spool was opened
}

// Drops counts the messages lost in each lane.
type Drops struct{ Facts, Detail int64 }

type queue struct {
	files []spooled // oldest first
	last  int64
	added chan struct{}
}

type spooled struct{ number, bytes int64 }

// onDisk is what a file takes in whole blocks, which also bounds the number of files.
func onDisk(size int64) int64 { return (size + 4095) &^ 4095 }

// OpenSpool opens or creates a spool that holds at most maxBytes.
func OpenSpool(dir string, maxBytes int64) (*Spool, error) {
	s := &Spool{dir: dir, maxBytes: maxBytes, queues: map[schema.Lane]*queue{}}
	if err := s.open(); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("open the spool in %s: %w", dir, err)
	}
	return s, nil
}

func (s *Spool) open() (err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if s.tally, err = os.OpenFile(filepath.Join(s.dir, "dropped"), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	if syscall.Flock(int(s.tally.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return errors.New("another collector is using it")
	}
	_, _ = fmt.Fscan(s.tally, &s.dropped.Facts, &s.dropped.Detail) // a new file is empty
	s.count(Drops{})
	for _, lane := range []schema.Lane{schema.Facts, schema.Detail} {
		folder := filepath.Join(s.dir, string(lane))
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
		entries, err := os.ReadDir(folder)
		if err != nil {
			return err
		}
		q := &queue{added: make(chan struct{}, 1)}
		for _, entry := range entries {
			number, notOurs := strconv.ParseInt(entry.Name(), 10, 64)
			if info, err := entry.Info(); err == nil && notOurs == nil {
				q.files, q.last = append(q.files, spooled{number, onDisk(info.Size())}), max(q.last, number)
				s.bytes += onDisk(info.Size())
			}
		}
		slices.SortFunc(q.files, func(a, b spooled) int { return cmp.Compare(a.number, b.number) })
		s.queues[lane] = q
	}
	return nil
}

// Close releases the spool. What it holds is sent after the next OpenSpool.
func (s *Spool) Close() error { return s.tally.Close() }

func (s *Spool) path(lane schema.Lane, number int64) string {
	return filepath.Join(s.dir, string(lane), fmt.Sprintf("%016d", number))
}

var errSpoolFull = errors.New("the spool is full")

// Put stores a message durably, or counts it as dropped. When there is no room,
// in the spool or on the disk, the oldest detail makes way.
func (s *Spool) Put(subject schema.Subject, message []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	content := append([]byte(subject.String()+"\n"), message...)
	for {
		err := s.write(subject.Lane, content)
		if err == nil {
			return nil
		}
		detail := s.queues[schema.Detail].files
		if noRoom := errors.Is(err, errSpoolFull) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT); !noRoom || len(detail) == 0 {
			s.count(oneOf(subject.Lane))
			return fmt.Errorf("spool a %s message: %w", subject.Kind, err)
		}
		s.remove(schema.Detail, detail[0])
		s.count(Drops{Detail: 1})
	}
}

func (s *Spool) write(lane schema.Lane, content []byte) error {
	q, size := s.queues[lane], onDisk(int64(len(content)))
	if s.bytes+size > s.maxBytes {
		return errSpoolFull
	}
	draft := filepath.Join(s.dir, "draft")
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(draft, s.path(lane, q.last+1))
	}
	if err != nil {
		_ = os.Remove(draft)
		return err
	}
	q.last++
	q.files, s.bytes = append(q.files, spooled{q.last, size}), s.bytes+size
	select {
	case q.added <- struct{}{}:
	default:
	}
	return nil
}

// remove deletes a lane's oldest file, and reports whether it was still there.
func (s *Spool) remove(lane schema.Lane, file spooled) bool {
	q := s.queues[lane]
	if len(q.files) == 0 || q.files[0] != file {
		return false
	}
	_ = os.Remove(s.path(lane, file.number)) // one that stays is sent again, and the ledger knows it
	q.files, s.bytes = q.files[1:], s.bytes-file.bytes
	return true
}

func oneOf(lane schema.Lane) Drops {
	if lane == schema.Facts {
		return Drops{Facts: 1}
	}
	return Drops{Detail: 1}
}

func (s *Spool) count(more Drops) {
	s.lost += max(more.Facts+more.Detail, 0)
	s.dropped = Drops{s.dropped.Facts + more.Facts, s.dropped.Detail + more.Detail}
	_, _ = s.tally.WriteAt(fmt.Appendf(nil, "%19d %19d\n", s.dropped.Facts, s.dropped.Detail), 0) // the count in memory still holds
}

// Drop counts a message that never reached the spool.
func (s *Spool) Drop(lane schema.Lane) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(oneOf(lane))
}

// State returns the bytes that wait for the broker, and the drops that are not yet reported.
func (s *Spool) State() (bytes int64, dropped Drops) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bytes, s.dropped
}

// Reported forgets drops that a spooled heartbeat now carries.
func (s *Spool) Reported(drops Drops) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if drops != (Drops{}) {
		s.count(Drops{-drops.Facts, -drops.Detail})
	}
}

// DroppedSinceOpen counts all drops, reported or not.
func (s *Spool) DroppedSinceOpen() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lost
}
