package faulttest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/gpuledger/gpuledger/schema"
)

// A witness sees one collector's messages from outside: in its spool, and on the wire.
type witness struct {
	mu         sync.Mutex
	messages   map[messageID]*message
	awaited    map[string]*message // by the subject of the reply
	heartbeats []*message          // in the order in which they were acknowledged
	refusals   int                 // by a full stream
	// No process can be given a wall clock of its own, so a jump is written into messages on the wire.
	jumps []jump
}

type jump struct {
	at    time.Time
	ahead time.Duration // of the true time, from then on
}

type messageID struct{ lane, run, seq string }

type message struct {
	messageID
	kind    string
	payload []byte    // as it was published; nil if it was only seen in the spool
	readAt  time.Time // by the true clock

	publishedAt, acknowledgedAt time.Time // the first time; zero if never
}

func (w *witness) note(subject string, payload []byte) *message {
	from, err := schema.ParseSubject(subject)
	if err != nil || schema.Check(payload) != nil {
		return nil
	}
	reader, err := ipc.NewReader(bytes.NewReader(payload))
	if err != nil {
		panic(err)
	}
	metadata := reader.Schema().Metadata().ToMap()
	id := messageID{string(from.Lane), metadata["run_id"], metadata["seq"]}
	if w.messages[id] == nil {
		ns, _ := strconv.ParseInt(metadata["wall_ns"], 10, 64)
		w.messages[id] = &message{messageID: id, kind: from.Kind, readAt: time.Unix(0, ns)}
	}
	return w.messages[id]
}

// published is given SUBJECT REPLY SIZE.
func (w *witness) published(words []string, payload []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := w.note(words[0], payload)
	if m == nil {
		return // the ingester will quarantine it, and the test fail
	}
	if m.payload == nil {
		wall := m.readAt
		for _, j := range w.jumps {
			if j.at.Before(m.readAt) {
				wall = m.readAt.Add(j.ahead)
			}
		}
		m.publishedAt = time.Now()
		trueTime := fmt.Append(nil, m.readAt.UnixNano())
		jumpedTime := fmt.Append(nil, wall.UnixNano())
		body := bytes.Replace(payload[:len(payload)-crc32.Size], trueTime, jumpedTime, 1)
		m.payload = binary.LittleEndian.AppendUint32(body, crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
	}
	copy(payload, m.payload)
	w.awaited[words[1]] = m
}

// answered is given SUBJECT SUBSCRIPTION SIZE.
func (w *witness) answered(words []string, payload []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m := w.awaited[words[0]]; m != nil && !bytes.Contains(payload, []byte(`"error"`)) {
		w.acknowledge(m)
	}
	if bytes.Contains(payload, []byte("maximum bytes exceeded")) {
		w.refusals++
	}
	delete(w.awaited, words[0])
}

func (w *witness) acknowledge(m *message) {
	if !m.acknowledgedAt.IsZero() {
		return
	}
	m.acknowledgedAt = time.Now()
	if m.kind == "heartbeat" {
		w.heartbeats = append(w.heartbeats, m)
	}
}

func spooled(dir string, lane schema.Lane) []string {
	files, _ := filepath.Glob(filepath.Join(dir, string(lane), "*"))
	return files
}

// readSpool notes the files that are not in known, and returns all that are there now.
func (w *witness) readSpool(dir string, known map[string]bool) map[string]bool {
	there := map[string]bool{}
	for _, file := range append(spooled(dir, schema.Facts), spooled(dir, schema.Detail)...) {
		there[file] = true
		if known[file] {
			continue
		}
		content, _ := os.ReadFile(file) // it may have been sent since
		if subject, rest, _ := bytes.Cut(content, []byte("\n")); len(rest) > crc32.Size {
			w.with(func() { w.note(string(subject), rest[:len(rest)-crc32.Size]) })
		}
	}
	return there
}

func (w *witness) setClock(ahead time.Duration) {
	w.with(func() { w.jumps = append(w.jumps, jump{time.Now(), ahead}) })
}

func (w *witness) with(work func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	work()
}

// heartbeatsAfter returns, for each run, the first heartbeat that was read after a moment and acknowledged.
func (w *witness) heartbeatsAfter(moment time.Time) map[string]*message {
	w.mu.Lock()
	defer w.mu.Unlock()
	first := map[string]*message{}
	for _, m := range w.heartbeats {
		if first[m.run] == nil && m.readAt.After(moment) {
			first[m.run] = m
		}
	}
	return first
}
