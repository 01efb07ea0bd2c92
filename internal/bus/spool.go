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
	"sync/atomic"
	"syscall"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/schema"
)

// A Spool keeps one host's messages on disk until the broker has them: a file a message,
// in a folder a lane. docs/wire-format.md describes the files.
type Spool struct {
	dir      string
	maxBytes int64
	// tally is locked while the spool is open, and holds dropped. It is rewritten
	// in place, which works on a full disk.
	tally *os.File

	mu      sync.Mutex
	queues  map[schema.Lane]*queue
	dropped Drops
}

// Drops counts the messages lost in each lane. The counts never start again,
// so any one report of them makes up for all that were lost before it.
type Drops struct {
	Tally         string // names the count
	Facts, Detail int64
}

type queue struct {
	files []spooled // oldest first
	bytes int64
	last  int64
	added chan struct{}

	isRefused atomic.Bool // the last try to publish failed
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

	s.tally, err = os.OpenFile(filepath.Join(s.dir, "dropped"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if syscall.Flock(int(s.tally.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return errors.New("another collector is using it")
	}
	if _, err := fmt.Fscan(s.tally, &s.dropped.Tally, &s.dropped.Facts, &s.dropped.Detail); err != nil {
		s.dropped = Drops{Tally: uuid.NewString()} // the file is new, or torn
		s.saveTally()
	}

	for _, lane := range []schema.Lane{schema.Facts, schema.Detail} {
		s.queues[lane], err = openQueue(filepath.Join(s.dir, string(lane)))
		if err != nil {
			return err
		}
	}
	return nil
}

func openQueue(folder string) (*queue, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}

	q := &queue{added: make(chan struct{}, 1)}
	for _, entry := range entries {
		number, nameErr := strconv.ParseInt(entry.Name(), 10, 64)
		info, infoErr := entry.Info()
		if nameErr == nil && infoErr == nil { // any other file is not ours, or is gone
			q.add(spooled{number: number, bytes: onDisk(info.Size())})
		}
	}
	slices.SortFunc(q.files, func(a, b spooled) int { return cmp.Compare(a.number, b.number) })
	return q, nil
}

func (q *queue) add(file spooled) {
	q.files = append(q.files, file)
	q.bytes += file.bytes
	q.last = max(q.last, file.number)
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

	content := pack(subject.String(), message)
	for {
		err := s.write(subject.Lane, content)
		if err == nil {
			return nil
		}

		noRoom := errors.Is(err, errSpoolFull) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
		hasDetail := len(s.queues[schema.Detail].files) > 0
		fitsBesideFacts := s.queues[schema.Facts].bytes+onDisk(int64(len(content))) <= s.maxBytes
		if !noRoom || !hasDetail || !fitsBesideFacts {
			s.count(subject.Lane)
			return fmt.Errorf("spool a %s message: %w", subject.Kind, err)
		}
		s.count(schema.Detail) // first, so that a crash in between cannot hide the loss
		s.remove(schema.Detail)
	}
}

func (s *Spool) write(lane schema.Lane, content []byte) error {
	q := s.queues[lane]
	file := spooled{number: q.last + 1, bytes: onDisk(int64(len(content)))}
	if s.bytes()+file.bytes > s.maxBytes {
		return errSpoolFull
	}
	if err := writeDurably(filepath.Join(s.dir, "draft"), s.path(lane, file.number), content); err != nil {
		return err
	}

	q.add(file)
	select {
	case q.added <- struct{}{}:
	default:
	}
	return nil
}

func (s *Spool) bytes() int64 { return s.queues[schema.Facts].bytes + s.queues[schema.Detail].bytes }

// remove deletes a lane's oldest file.
func (s *Spool) remove(lane schema.Lane) {
	q := s.queues[lane]
	_ = os.Remove(s.path(lane, q.files[0].number)) // one that stays is sent again, and the ledger knows it
	q.bytes -= q.files[0].bytes
	q.files = q.files[1:]
}

func (s *Spool) count(lane schema.Lane) {
	if lane == schema.Facts {
		s.dropped.Facts++
	} else {
		s.dropped.Detail++
	}
	s.saveTally()
}

func (s *Spool) saveTally() {
	line := fmt.Appendf(nil, "%s %19d %19d\n", s.dropped.Tally, s.dropped.Facts, s.dropped.Detail)
	_, _ = s.tally.WriteAt(line, 0) // the count in memory still holds
}

// Drop counts a message that never reached the spool.
func (s *Spool) Drop(lane schema.Lane) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(lane)
}

// State returns the bytes that wait for the broker, and all that was ever dropped.
func (s *Spool) State() (bytes int64, dropped Drops) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bytes(), s.dropped
}

// HasRoomForFacts reports whether facts fill at most half of the spool. Detail makes way for them.
func (s *Spool) HasRoomForFacts() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queues[schema.Facts].bytes <= s.maxBytes/2
}
