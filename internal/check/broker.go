package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/internal/bus"
)

const (
	// NTP keeps a clock far closer than this.
	driftingClock = 2 * time.Second

	certificateNotice = 30 * 24 * time.Hour
)

// connect adds the lines of the connection itself. It returns nil if there is none.
func (r *Report) connect(connect func(...nats.Option) (*nats.Conn, error), options ...nats.Option) *nats.Conn {
	conn, err := connect(options...)
	if err != nil {
		r.fail("broker", err.Error(), "start gpuledger-broker on the server, and see to nats-url, nats-ca and the key")
		return nil
	}

	var major, minor int
	version := conn.ConnectedServerVersion()
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && major == 2 && minor < 10 {
		r.fail("broker", "it is NATS "+version, "upgrade it to 2.10 or later, or use `gpuledger broker`")
	} else {
		r.pass("broker", "NATS %s answers at %s", version, conn.ConnectedAddr())
	}
	r.tls(conn)
	return conn
}

func (r *Report) tls(conn *nats.Conn) {
	state, err := conn.TLSConnectionState()
	if err != nil {
		if address, _, _ := net.SplitHostPort(conn.ConnectedAddr()); net.ParseIP(address).IsLoopback() {
			r.skip("TLS", "the broker is on loopback, and has none")
		} else {
			r.warn("TLS", "records cross the network unencrypted", "give the broker a certificate, and set nats-ca")
		}
		return
	}

	expiry := state.PeerCertificates[0].NotAfter
	found := "the broker's certificate is valid until " + expiry.Format(time.DateOnly)
	if time.Until(expiry) < certificateNotice {
		r.warn("TLS", found, "renew it with `gpuledger credentials DIRECTORY --server NAME`")
		return
	}
	r.pass("TLS", "%s", found)
}

func (r *Report) nodeBroker(ctx context.Context, n Node) {
	inbox := bus.Inbox(n.Cluster, n.Host)
	conn := r.connect(n.Connect, nats.CustomInboxPrefix(inbox))
	if conn == nil {
		r.skip("key, clock", "they need the broker")
		return
	}
	defer conn.Close()

	// A key that may read a host's acknowledgements may also publish as that host. This stores nothing.
	_, err := conn.SubscribeSync(inbox + ".check")
	if err := errors.Join(err, conn.Flush()); err != nil {
		r.skip("key, clock", "the broker stopped answering: "+err.Error())
		return
	}
	if errors.Is(conn.LastError(), nats.ErrPermissionViolation) {
		r.fail("key", fmt.Sprintf("it was not issued for host %s in cluster %s", n.Host, n.Cluster),
			"copy this node's own key here, or set GPULEDGER_HOST and cluster to the names in the key's path")
		r.skip("clock", "it needs the right key")
		return
	}
	r.pass("key", "the broker accepts it for host %s in cluster %s", n.Host, n.Cluster)
	r.clock(ctx, conn)
}

func (r *Report) clock(ctx context.Context, conn *nats.Conn) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()

	var answer struct{ Server struct{ Time time.Time } }
	asked := time.Now()
	message, err := conn.RequestWithContext(ctx, bus.ClockSubject, nil)
	if err != nil || json.Unmarshal(message.Data, &answer) != nil || answer.Server.Time.IsZero() {
		r.skip("clock", "the broker does not tell its time: is its authorization.conf from this release?")
		return
	}

	const mend = "set both clocks by NTP"
	offset := asked.Add(time.Since(asked) / 2).Sub(answer.Server.Time).Abs()
	found := fmt.Sprintf("it is %s off the broker's", offset.Round(time.Millisecond))
	switch {
	case offset > bus.ClockSlack:
		r.fail("clock", found, mend)
	case offset > driftingClock:
		r.warn("clock", found, mend)
	default:
		r.pass("clock", "%s", found)
	}
}
