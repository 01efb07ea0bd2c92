// Package probesocket opens the Unix socket through which probes reach their collector.
package probesocket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Default is where a node's collector listens. probe/src/base/settings.c names it too.
const Default = "/run/gpuledger/probe.sock"

// MaxPath is what a Unix socket's address holds.
const MaxPath = 107

// Listen opens the socket for a collector. Every user may connect to it.
func Listen(path string) (*net.UnixListener, error) {
	listener, err := listen(path)
	if err != nil {
		return nil, fmt.Errorf("listen for probes at %s: %w", path, err)
	}
	return listener, nil
}

func listen(path string) (*net.UnixListener, error) {
	if len(path) > MaxPath {
		return nil, fmt.Errorf("a socket's path can have %d bytes: choose a shorter one", MaxPath)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		conn, err := net.Dial("unix", path)
		if err == nil {
			_ = conn.Close()
			return nil, errors.New("another collector is listening there")
		}
		if errors.Is(err, syscall.ECONNREFUSED) {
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

// Await reports whether a probe connects before ctx ends. It leaves the connection for the collector.
func Await(ctx context.Context, listener *net.UnixListener) (connected bool) {
	raw, err := listener.SyscallConn()
	for err == nil && !connected && ctx.Err() == nil {
		err = raw.Control(func(fd uintptr) {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 200)
			connected = ready > 0
		})
	}
	return connected
}

// Peer asks the kernel who connected. Nothing that a sender writes can name a process.
func Peer(conn *net.UnixConn) (peer unix.Ucred, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return peer, err
	}
	var found *unix.Ucred
	var askErr error
	controlErr := raw.Control(func(fd uintptr) {
		found, askErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := errors.Join(controlErr, askErr); err != nil {
		return peer, err
	}
	if found.Pid == 0 {
		err = errors.New("it is outside the collector's pid namespace: run the collector in the host's")
	}
	return *found, err
}
