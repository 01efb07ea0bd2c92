package collector

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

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
	quota      *quota
	hangUp     context.CancelFunc
	identified chan struct{}
	taken      atomic.Bool // launches may have been saved since the last acknowledgement

	mu      sync.Mutex
	session probewire.Session

	// For the scanning goroutine.
	process *tracked
	age     int64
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
	s := &sender{conn: conn, quota: q, hangUp: hangUp, identified: make(chan struct{})}
	reader := bufio.NewReaderSize(conn, readBuffer)

	// Only a process that greets as a probe is recorded.
	hello, err := probewire.ReadFrame(reader)
	if err == nil {
		err = s.session.Apply(hello)
	}
	if err == nil && q.facts.WaitN(ctx, messageBytes) == nil && p.between(func() { s.process, p.senders[s] = p.processes.watch(pid), true }) {
		if p.awaitIdentity(ctx, s) {
			err = p.read(ctx, s, reader)
		}
		if !p.between(func() { p.publish(s.take(true), true); delete(p.senders, s) }) {
			return // the last scan does that, and closes the connection
		}
		s.acknowledge()
	}
	_ = conn.Close()
	var broken *net.OpError
	if err != nil && ctx.Err() == nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.As(err, &broken) {
		p.refuse(pid, q.uid, err)
	}
}

// awaitIdentity asks for scans until one has read the process, which may be about to exit.
func (p *probeSource) awaitIdentity(ctx context.Context, s *sender) bool {
	for asked := false; ; {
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
	var held, unpaid int
	defer func() { _ = p.quotas.hold(s.quota, -held) }()
	for {
		frame, err := probewire.ReadFrame(reader)
		if err != nil {
			return err
		}
		s.mu.Lock()
		err = s.session.Apply(frame)
		ending, full, size := s.session.Ending(), s.session.Full(), s.session.Size()
		s.mu.Unlock()
		if unpaid += frame.Size(); err == nil && unpaid >= readBuffer {
			err = errors.Join(p.quotas.hold(s.quota, size-held), s.quota.bytes.WaitN(ctx, unpaid))
			held, unpaid = size, 0
		}
		if err == nil && frame.Lasting() {
			err = s.quota.facts.WaitN(ctx, frame.Size())
		}
		if err == nil && ending {
			err = s.quota.facts.WaitN(ctx, messageBytes+size)
		}
		if err != nil {
			return err
		}
		if (ending || full) && !p.between(func() { p.publish(s.take(ending), ending) }) {
			return nil
		}
		// So that `status --wait` finds a job's kernels as soon as the job has ended.
		if ending && p.conn.IsConnected() {
			_ = p.drain(ctx, brokerWait) // they are safe in the spool
		}
		if ending || s.taken.Load() {
			s.taken.Store(false)
			s.acknowledge()
		}
	}
}
