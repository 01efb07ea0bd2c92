package simulate

import (
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/schema"
)

// Cluster is the name of the cluster that simulated hosts report as.
const Cluster = bus.SimulatedCluster

// A Message is ready to publish.
type Message struct {
	Subject string
	Payload []byte
}

// A sender numbers the messages of one run.
type sender struct {
	host *Host
	run  uuid.UUID
	sent map[schema.Lane]int64
}

func (h *Host) newSender(run uuid.UUID) *sender {
	return &sender{host: h, run: run, sent: map[schema.Lane]int64{}}
}

// Report puts records in the host's outbox as if they had been read at the given time.
// It is for what no tree can show a collector: the probe's timings, and the past.
func Report[T schema.Record](h *Host, lane schema.Lane, at time.Time, records ...T) {
	var run uuid.UUID
	copy(run[6:], h.BootID[6:]) // the same at each start, and sorting before any collector's
	send(&sender{host: h, run: run, sent: h.reported}, lane, at, records...)
}

func send[T schema.Record](s *sender, lane schema.Lane, at time.Time, records ...T) {
	h := s.host
	batch := schema.Batch{BootID: h.BootID, RunID: s.run, Seq: s.sent[lane] + 1, Uptime: h.Uptime(at), Wall: at}
	payloads, err := schema.Encode(batch, records, schema.MaxMessageBytes)
	h.keepError(err)

	s.sent[lane] += int64(len(payloads))
	for _, payload := range payloads {
		subject := schema.Subject{Lane: lane, Cluster: Cluster, Host: h.Name, Kind: records[0].Kind()}
		h.Outbox = append(h.Outbox, Message{Subject: subject.String(), Payload: payload})
	}
}
