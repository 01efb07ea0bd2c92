package faulttest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/gpuledger/gpuledger/schema"
)

// A witness sees one collector's messages from outside: in its spool, and on the wire.
type witness struct {
	mu       sync.Mutex
	messages map[messageID]*message
	awaited  map[string]*message // by the subject of the reply
	refusals int                 // by a full stream
	// No process can be given a wall clock of its own, so a jump is written into messages on the wire.
	clockError time.Duration
}

type messageID struct{ lane, run, seq string }

type message struct {
	messageID
	kind         string
	payload      []byte // as it was published; nil if it was only seen in the spool
	seenAt       time.Time
	acknowledged bool
}

func (w *witness) note(subject string, payload []byte) (_ *message, wallNS string) {
	from, err := schema.ParseSubject(subject)
	if err != nil || schema.Check(payload) != nil {
		return nil, ""
	}
	reader, err := ipc.NewReader(bytes.NewReader(payload))
	if err != nil {
		panic(err)
	}
	metadata := reader.Schema().Metadata().ToMap()
	id := messageID{string(from.Lane), metadata["run_id"], metadata["seq"]}
	if w.messages[id] == nil {
		w.messages[id] = &message{messageID: id, kind: from.Kind, seenAt: time.Now()}
	}
	return w.messages[id], metadata["wall_ns"]
}

// published is given SUBJECT REPLY SIZE.
func (w *witness) published(words []string, payload []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	m, wallNS := w.note(words[0], payload)
	if m == nil {
		return // the ingester will quarantine it, and the test fail
	}
	if m.payload == nil {
		var ns int64
		_, _ = fmt.Sscan(wallNS, &ns)
		body := bytes.Replace(payload[:len(payload)-crc32.Size], []byte(wallNS), fmt.Append(nil, ns+int64(w.clockError)), 1)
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
		m.acknowledged = true
	}
	if bytes.Contains(payload, []byte("maximum bytes exceeded")) {
		w.refusals++
	}
	delete(w.awaited, words[0])
}

func spooled(dir string, lane schema.Lane) []string {
	files, _ := filepath.Glob(filepath.Join(dir, string(lane), "*"))
	return files
}

// readSpool notes the files that are not in known, and returns all that are there now.
func (w *witness) readSpool(dir string, known map[string]bool) map[string]bool {
	there := map[string]bool{}
	for _, file := range append(spooled(dir, schema.Facts), spooled(dir, schema.Detail)...) {
		if there[file] = true; known[file] {
			continue
		}
		content, _ := os.ReadFile(file) // it may have been sent since
		if subject, rest, _ := bytes.Cut(content, []byte("\n")); len(rest) > crc32.Size {
			w.with(func() { w.note(string(subject), rest[:len(rest)-crc32.Size]) })
		}
	}
	return there
}

func (w *witness) with(work func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	work()
}

// heartbeatAfter returns the first heartbeat that was seen after a moment and acknowledged.
func (w *witness) heartbeatAfter(moment time.Time) (first *message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range w.messages {
		if m.kind == "heartbeat" && m.acknowledged && m.seenAt.After(moment) && (first == nil || m.seenAt.Before(first.seenAt)) {
			first = m
		}
	}
	return first
}
