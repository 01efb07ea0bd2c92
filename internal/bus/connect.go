// Package bus moves messages over NATS JetStream: the connection, the streams, and
// the disk spool that holds a message until the broker has it.
package bus

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/schema"
)

// Access says how to reach the broker.
type Access struct {
	URL      string // one or more, with commas between
	SeedFile string // an nkey seed
	CAFile   string // the authority that signed the broker's certificate; it makes TLS required
}

// Inbox is where a collector's acknowledgements arrive. Its credential may read no other.
func Inbox(cluster, host string) string {
	return "_INBOX_gpuledger." + schema.Subject{Cluster: cluster, Host: host}.Origin()
}

// Connect returns a connection that reconnects for ever.
func Connect(access Access, options ...nats.Option) (*nats.Conn, error) {
	options = append(options, nats.Name("gpuledger"), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(500*time.Millisecond), nats.ReconnectJitter(time.Second, 2*time.Second),
		// Publishing fails at once while the broker is away: the spool is the only buffer.
		nats.ReconnectBufSize(-1),
		// Whoever waits for an answer reports the error, without repeating it at every try.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if access.SeedFile != "" {
		option, err := nats.NkeyOptionFromSeed(access.SeedFile)
		if err != nil {
			return nil, fmt.Errorf("read the NATS credential %s: %w", access.SeedFile, err)
		}
		options = append(options, option)
	}
	if access.CAFile != "" {
		options = append(options, nats.RootCAs(access.CAFile))
	}
	conn, err := nats.Connect(access.URL, options...)
	var malformed *url.Error
	if errors.As(err, &malformed) {
		// Its text quotes the URL, password and all.
		return nil, errors.New("connect to NATS: --nats-url is not of the form nats://[USER:PASSWORD@]HOST:PORT")
	}
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	return conn, nil
}

// MessageLimit is the size of the largest message that the broker is known to take.
func MessageLimit(conn *nats.Conn) int {
	if limit := int(conn.MaxPayload()); limit > 0 {
		return min(limit, schema.MaxMessageBytes)
	}
	return schema.MaxMessageBytes
}

// explain adds what the connection knows, such as a refused credential, to a failed request.
func explain(conn *nats.Conn, err error) error {
	if last := conn.LastError(); last != nil && !strings.Contains(err.Error(), last.Error()) {
		return fmt.Errorf("%w (the connection's last error: %w)", err, last)
	}
	return err
}
