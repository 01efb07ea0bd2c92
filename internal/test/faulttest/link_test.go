package faulttest

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
)

// A link is the network between one part and its servers. It can be cut.
type link struct {
	mu    sync.Mutex
	isCut bool
	conns map[net.Conn]bool
	// While it is locked, bytes go nowhere and neither end is told.
	stall sync.RWMutex
}

// A relay copies one direction of a connection.
type relay func(to io.Writer, from io.Reader)

func verbatim(to io.Writer, from io.Reader) { _, _ = io.Copy(to, from) }

// via returns an address on loopback that leads over the link to the server.
func (w *world) via(l *link, server string, up, down relay) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	w.Cleanup(func() {
		_ = listener.Close()
		l.cut(true)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(client, server, up, down)
		}
	}()
	return listener.Addr().String()
}

func (l *link) carry(client net.Conn, address string, up, down relay) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	l.mu.Lock()
	if l.conns == nil {
		l.conns = map[net.Conn]bool{}
	}
	isCut := l.isCut
	l.conns[client] = true
	l.conns[server] = true
	l.mu.Unlock()
	if !isCut {
		go func() { up(stalling{l, server}, client); _ = server.Close() }()
		down(stalling{l, client}, server)
	}
}

type stalling struct {
	*link
	net.Conn
}

func (s stalling) Write(bytes []byte) (int, error) {
	s.stall.RLock()
	s.stall.RUnlock() //nolint:staticcheck // it only waits
	return s.Conn.Write(bytes)
}

func (l *link) cut(isCut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isCut = isCut
	if isCut {
		for conn := range l.conns {
			_ = conn.Close()
		}
		clear(l.conns)
	}
}

// tap relays NATS's protocol, and shows see the words and payload of each verb (PUB or MSG). It may alter the payload.
func tap(verb string, see func(words []string, payload []byte)) relay {
	return func(to io.Writer, from io.Reader) {
		reader := bufio.NewReader(from)
		for {
			line, err := reader.ReadBytes('\n')
			if err != nil {
				return
			}
			words := strings.Fields(string(line))
			if len(words) > 0 && strings.TrimPrefix(words[0], "H") == verb {
				size, _ := strconv.Atoi(words[len(words)-1])
				payload := make([]byte, size+len("\r\n"))
				if _, err := io.ReadFull(reader, payload); err != nil {
					return
				}
				if words[0] == verb {
					see(words[1:], payload[:size])
				}
				line = bytes.Join([][]byte{line, payload}, nil)
			}
			if _, err := to.Write(line); err != nil {
				return
			}
		}
	}
}
