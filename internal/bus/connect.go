// Package bus moves messages over NATS JetStream: the connection, the streams, and
// the disk spool that holds a message until the broker has it.
package bus

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"slices"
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
	return inboxRoot + "." + schema.Subject{Cluster: cluster, Host: host}.Origin()
}

const inboxRoot = "_INBOX_gpuledger"

// KeyInbox is where answers arrive for a credential that is no node's, given its public key.
func KeyInbox(publicKey string) string { return inboxRoot + "_" + publicKey }

// Connect returns a connection that reconnects for ever.
func Connect(access Access, options ...nats.Option) (*nats.Conn, error) {
	if err := checkURLs(access.URL); err != nil {
		return nil, err
	}

	all := []nats.Option{
		nats.Name("gpuledger"),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(500 * time.Millisecond),
		nats.ReconnectJitter(time.Second, 2*time.Second),
		// A connection that has gone dead is given up after three pings.
		nats.PingInterval(15 * time.Second),
		// Publishing fails at once while the broker is away: the spool is the only buffer.
		nats.ReconnectBufSize(-1),
		// Whoever waits for an answer reports the error, without repeating it at every try.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	if access.SeedFile != "" {
		key, err := nats.NkeyOptionFromSeed(access.SeedFile)
		if err != nil {
			return nil, fmt.Errorf("read the NATS credential %s: %w", access.SeedFile, err)
		}
		ownInbox := func(o *nats.Options) error { return nats.CustomInboxPrefix(KeyInbox(o.Nkey))(o) }
		all = append(all, key, ownInbox)
	}
	if access.CAFile != "" {
		all = append(all, nats.RootCAs(access.CAFile))
	}

	conn, err := nats.Connect(access.URL, append(all, options...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", advise(err))
	}
	return conn, nil
}

// checkURLs quotes nothing, since any part of a malformed URL may be a password. Left to the
// client, such a part would be looked up as a host, and a mistyped tls:// would mean no TLS.
func checkURLs(list string) error {
	hasLogin := strings.Contains(list, "@")
	for text := range strings.SplitSeq(strings.Trim(list, ", "), ",") {
		if !isBrokerURL(strings.TrimSpace(text), hasLogin) {
			return errors.New("--nats-url is not of the form tls://HOST:PORT or nats://HOST:PORT; " +
				"percent-encode any USER:PASSWORD@, and give it for every host")
		}
	}
	return nil
}

func isBrokerURL(text string, needsLogin bool) bool {
	if !strings.Contains(text, "://") {
		text = "nats://" + text
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" {
		return false
	}

	// A comma, slash, question mark or hash in a password cuts the login off from its host.
	lacksLogin := needsLogin && address.User == nil
	hasStrayLogin := strings.Contains(address.Path+address.RawQuery+address.Fragment, "@")
	isKnownScheme := slices.Contains([]string{"nats", "tls", "ws", "wss"}, address.Scheme)
	return isKnownScheme && !lacksLogin && !hasStrayLogin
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
	if last := conn.LastError(); last != nil && !errors.Is(err, last) {
		return fmt.Errorf("%w (the connection's last error: %w)", err, advise(last))
	}
	return err
}

// advise adds the usual cure to a refusal.
func advise(err error) error {
	_, isUnknownAuthority := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return fmt.Errorf("%w: is --nats-credential set, and has the broker reloaded its list of users?", err)
	case errors.Is(err, nats.ErrPermissionViolation):
		return fmt.Errorf("%w: the credential was issued for another role, --cluster or --host", err)
	case isUnknownAuthority:
		return fmt.Errorf("%w: name the certificate's authority with --nats-ca", err)
	}
	return err
}
