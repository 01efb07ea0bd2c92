package collector

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpuledger/gpuledger/internal/outage"
)

// ListenForProbes opens the socket for Config.Probes. Every user may connect to it.
func ListenForProbes(path string) (*net.UnixListener, error) {
	listener, err := listen(path)
	if err != nil {
		return nil, fmt.Errorf("listen for probes at %s: %w", path, err)
	}
	return listener, nil
}

func listen(path string) (*net.UnixListener, error) {
	if limit := len(unix.RawSockaddrUnix{}.Path) - 1; len(path) > limit {
		return nil, fmt.Errorf("a socket's path can have %d bytes: choose a shorter one", limit)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.Dial("unix", path); err == nil {
			_ = conn.Close()
			return nil, errors.New("another collector is listening there")
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path) // left by one that was killed
		}
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// AwaitProbe reports whether a probe connects before ctx ends. It leaves the connection for Run.
func AwaitProbe(ctx context.Context, listener *net.UnixListener) (connected bool) {
	raw, err := listener.SyscallConn()
	for err == nil && !connected && ctx.Err() == nil {
		err = raw.Control(func(fd uintptr) {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 200)
			connected = ready > 0
		})
	}
	return connected
}

func (p *probeSource) accept() {
	for {
		conn, err := p.Probes.AcceptUnix()
		if err != nil {
			if errors.Is(err, net.ErrClosed) || !outage.Sleep(p.ctx, 100*time.Millisecond) {
				return
			}
			continue // out of descriptors, for the moment
		}
		peer, err := peerOf(conn)
		var q *quota
		if err == nil {
			q, err = p.quotas.admit(peer.Uid)
		}
		if err != nil {
			_ = conn.Close()
			p.refuse(peer.Pid, peer.Uid, err)
			continue
		}
		p.readers.Go(func() {
			defer p.quotas.leave(q)
			p.serve(conn, peer.Pid, q)
		})
	}
}

// peerOf asks the kernel who connected. Nothing that a sender writes can name a process.
func peerOf(conn *net.UnixConn) (peer unix.Ucred, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return peer, err
	}
	var found *unix.Ucred
	closed := raw.Control(func(fd uintptr) { found, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err = errors.Join(closed, err); err != nil {
		return peer, err
	}
	if found.Pid == 0 {
		err = errors.New("it is outside the collector's pid namespace: run the collector in the host's")
	}
	return *found, err
}

func (p *probeSource) refuse(pid int32, uid uint32, reason error) {
	p.refusals.Inc()
	p.complaints.Do(func() { p.Logger.Warn("refused a probe", "pid", pid, "uid", uid, "error", reason) })
}
