package collector

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gpuledger/gpuledger/internal/bus/probesocket"
	"github.com/gpuledger/gpuledger/internal/bus/probewire"
)

const (
	readBuffer = 32 << 10
	// brokerWait is how long a process's exit may wait for the broker to have its last records.
	brokerWait = 500 * time.Millisecond
)

// A sender is the connection of one probe.
type sender struct {
	conn       *net.UnixConn
	pid        int32
	quota      *quota
	hangUp     context.CancelFunc
	identified chan struct{}
	taken      atomic.Bool // launches may have been saved since the last acknowledgement

	journal *os.File // only the reader uses it; nil if the probe has none, or it could not be opened

	mu      sync.Mutex
	session probewire.Session

	// Only the scanning goroutine uses these.
	process *tracked
	age     int64 // in scans
}

func (s *sender) take(all bool) probewire.Records {
	s.mu.Lock()
	defer s.mu.Unlock()
	take := s.session.Take
	if all {
		take = s.session.TakeAll
	}
	records := take()
	if len(records.Launches) > 0 {
		s.taken.Store(true)
	}
	return records
}

// apply makes a frame that causes a panic cost only its own connection.
func (s *sender) apply(frame probewire.Frame) error {
	return contain(func() error { return s.session.Apply(frame) })
}

func (s *sender) acknowledge() {
	s.mu.Lock()
	ack := s.session.Acknowledgement()
	s.mu.Unlock()
	_ = s.conn.SetWriteDeadline(time.Now().Add(10 * time.Millisecond))
	_, _ = s.conn.Write(ack) // a process that has gone may still have frames to be read
}

func (s *sender) close() {
	s.acknowledge()
	_ = s.conn.Close()
}

// serve reads a connection to its end, and publishes what is left.
func (p *probeSource) serve(conn *net.UnixConn, pid int32, q *quota) {
	ctx, hangUp := context.WithCancel(p.ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })
	s := &sender{conn: conn, pid: pid, quota: q, hangUp: hangUp, identified: make(chan struct{})}
	reader := bufio.NewReaderSize(conn, readBuffer)

	// Only a process that greets as a probe is recorded.
	hello, err := probewire.ReadFrame(reader)
	if err == nil {
		err = s.apply(hello)
	}
	if err == nil && p.register(ctx, s) {
		if p.awaitIdentity(ctx, s) {
			err = p.read(ctx, s, reader)
		}
		if !p.unregister(s) {
			return // the last scan publishes what is left, and closes the connection
		}
		s.acknowledge()
	}

	_ = conn.Close()
	if err != nil && ctx.Err() == nil && !isDisconnection(err) {
		p.refuse(pid, q.uid, err)
	}
}

// register adds a sender to the scans. It returns false if the collector stops first.
func (p *probeSource) register(ctx context.Context, s *sender) bool {
	if s.quota.facts.WaitN(ctx, messageBytes) != nil {
		return false
	}
	return p.betweenScans(func() {
		s.process = p.processes.watch(s.pid)
		p.senders[s] = true
	})
}

// unregister publishes all that a sender still holds. It returns false if the collector stops first.
func (p *probeSource) unregister(s *sender) bool {
	return p.betweenScans(func() {
		p.publish(s.take(true), true)
		delete(p.senders, s)
	})
}

func isDisconnection(err error) bool {
	_, isBroken := errors.AsType[*net.OpError](err)
	return isBroken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// awaitIdentity asks for scans until one has read the process, which may be about to exit.
func (p *probeSource) awaitIdentity(ctx context.Context, s *sender) bool {
	asked := false
	for {
		if !asked && p.wakes.Allow() {
			asked = true
			p.wake()
		}
		select {
		case <-s.identified:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// read takes in frames no faster than the user's quota allows. A probe that is held up drops launches, and counts them.
func (p *probeSource) read(ctx context.Context, s *sender, reader *bufio.Reader) error {
	held := 0      // the memory that the quota has been charged for
	uncharged := 0 // the bytes read since the last charge
	stored := 0    // the lasting bytes that it has been charged for
	defer func() { _ = p.quotas.hold(s.quota, -held) }()
	for frame, err := range s.frames(ctx, reader) {
		if err != nil {
			return err
		}

		s.mu.Lock()
		err = s.apply(frame)
		ending, full, size := s.session.Ending(), s.session.Full(), s.session.Size()
		lasting, place := s.session.Lasting(), s.session.TakeJournalPlace()
		s.mu.Unlock()

		if place != nil {
			// Without it the counts are those of the last report, and the session is not marked as recovered.
			s.journal, _ = probesocket.OpenJournal(s.pid, place.FD, place.Inode)
		}

		uncharged += frame.Size()
		if err == nil && uncharged >= readBuffer {
			memoryErr := p.quotas.hold(s.quota, size-held)
			err = errors.Join(memoryErr, s.quota.bytes.WaitN(ctx, uncharged))
			held = size
			uncharged = 0
		}
		if err == nil && lasting > stored {
			err = s.quota.facts.WaitN(ctx, lasting-stored)
			stored = lasting
		}
		if err == nil && ending {
			err = s.quota.facts.WaitN(ctx, messageBytes+size)
		}
		if err != nil {
			return err
		}

		if ending || full {
			published := p.betweenScans(func() { p.publish(s.take(ending), ending) })
			if !published {
				return nil
			}
		}
		// The exit waits for the broker, so that `status --wait` finds a job's kernels as soon as the job has ended.
		if ending && p.conn.IsConnected() {
			_ = p.spool.Drain(ctx, brokerWait) // they are safe in the spool
		}
		if ending || place != nil || s.taken.Load() {
			s.taken.Store(false)
			s.acknowledge()
		}
	}
	return nil
}

// frames gives what the probe sends. If the probe's end of the connection closes, as when its process is killed,
// the frames of its journal follow.
func (s *sender) frames(ctx context.Context, reader *bufio.Reader) iter.Seq2[probewire.Frame, error] {
	return func(yield func(probewire.Frame, error) bool) {
		defer func() { _ = s.journal.Close() }()
		for {
			frame, err := probewire.ReadFrame(reader)
			if isDisconnection(err) && ctx.Err() == nil && s.journal != nil {
				probewire.JournalFrames(s.journal)(yield)
				return
			}
			if !yield(frame, err) {
				return
			}
		}
	}
}
