package check

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/internal/bus"
)

// A Server is how the broker and the database are reached. A reader's rights are enough.
type Server struct {
	Connect  func(...nats.Option) (*nats.Conn, error)
	Database func(context.Context) (*pgx.Conn, error)
	Store    string // where the broker keeps its streams, if it is on this machine
}

const (
	// After this long in a stream, pipeline_health calls the ingesters failing.
	longestWait = 90 * time.Second
	// The refresh takes up any item that has waited two minutes.
	longestViewLag = 5 * time.Minute

	fullPercent = 80
)

// Server adds the lines of the broker, the database and the ingesters.
func (r *Report) Server(ctx context.Context, s Server) {
	r.part = "server"
	if isHub := r.database(ctx, s); isHub {
		r.skip("broker", "a hub has none: check each of its members")
		return
	}

	conn := r.connect(s.Connect)
	if conn == nil {
		r.skip("quorum, streams", "they need the broker")
		return
	}
	defer conn.Close()

	var streams []bus.Waiting
	began := time.Now()
	for _, lane := range bus.Lanes {
		stream, err := bus.CheckQuorum(ctx, conn, lane, began)
		if err != nil {
			r.fail("quorum, streams", err.Error(),
				"start most of the brokers, and then gpuledger-ingest, which makes the streams")
			return
		}
		streams = append(streams, stream)
	}
	r.quorum(streams)
	r.streams(streams)
	r.brokerDisk(s.Store, streams)
}

func (r *Report) quorum(streams []bus.Waiting) {
	for _, stream := range streams {
		if heard := stream.CopiesHeard(bus.QuorumWait); heard < stream.Copies {
			r.warn("quorum", fmt.Sprintf("only %d of %d brokers answer", heard, stream.Copies), "start the others")
			return
		}
	}
	r.pass("quorum", "%d of %[1]d brokers answer", streams[0].Copies)
}

func (r *Report) streams(streams []bus.Waiting) {
	var fullest int64
	var oldest time.Duration
	for _, stream := range streams {
		fullest = max(fullest, 100*int64(stream.Bytes)/stream.MaxBytes)
		if stream.Msgs > 0 {
			oldest = max(oldest, stream.Now.Sub(stream.FirstTime))
		}
	}

	found := fmt.Sprintf("all %d exist, and the fullest is at %d%%", len(streams), fullest)
	if fullest >= fullPercent {
		r.fail("streams", found, "see why the ingesters are behind, or raise stream-size")
	} else {
		r.pass("streams", "%s", found)
	}

	found = fmt.Sprintf("no message has waited for more than %s", oldest.Round(time.Second))
	if oldest > longestWait {
		r.fail("stream lag", fmt.Sprintf("a message has waited for %s", oldest.Round(time.Second)),
			"start an ingester, or see its log")
	} else {
		r.pass("stream lag", "%s", found)
	}
}
