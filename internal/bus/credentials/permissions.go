package credentials

import (
	"fmt"
	"strings"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/schema"
)

// A user is a key with what it may do. It can read nothing but what is addressed to it.
type user struct {
	name, key string
	subscribe []string
	publish   []string
	never     []string // exceptions to publish
}

// userOf takes the name of a key's file, within the directory and less its extension.
func userOf(name, key string) (u user, known bool) {
	u = user{name: name, key: key, subscribe: []string{bus.KeyInbox(key) + ".>"}}
	parts := strings.Split(name, "/")
	switch parts[0] {
	case "nodes":
		cluster, host := parts[1], parts[2]
		u.subscribe = []string{bus.Inbox(cluster, host) + ".>"}
		u.publish = []string{bus.ClockSubject}
		for _, lane := range []schema.Lane{schema.Facts, schema.Detail} {
			u.publish = append(u.publish, schema.Subject{Lane: lane, Cluster: cluster, Host: host}.Pattern())
		}
		// These records speak of a whole cluster, whoever sends them.
		u.never = []string{
			schema.Subject{Kind: schema.Accounting{}.Kind()}.Pattern(),
			schema.Subject{Kind: schema.Manifest{}.Kind()}.Pattern(),
		}
	case "watchers":
		for _, scheduler := range bus.Schedulers {
			u.subscribe = append(u.subscribe, bus.ResendSubject(parts[1], bus.WatcherHost(scheduler)))
			for _, record := range []schema.Record{schema.Accounting{}, schema.Offer{}, schema.Poll{}} {
				subject := schema.Subject{
					Lane: schema.Facts, Cluster: parts[1], Host: bus.WatcherHost(scheduler), Kind: record.Kind(),
				}
				u.publish = append(u.publish, subject.Pattern())
			}
		}
	case "ingester":
		u.publish = forStreams("$JS.API.STREAM.*.%s", "$JS.API.CONSUMER.*.%s.>", "$JS.API.CONSUMER.MSG.NEXT.%s.*")
		u.publish = append(u.publish, "$JS.ACK.>", bus.AnyResendSubject, bus.TrialSubject)
	case "importer":
		u.publish = []string{schema.Subject{Lane: schema.Import}.Pattern()}
	case "status":
		u.publish = forStreams("$JS.API.STREAM.INFO.%s", "$JS.API.CONSUMER.INFO.%s.*")
	case "simulator":
		u.publish = []string{schema.Subject{Cluster: bus.SimulatedCluster}.Pattern()}
	}
	return u, u.publish != nil
}

func forStreams(formats ...string) (subjects []string) {
	for _, format := range formats {
		for _, lane := range bus.Lanes {
			subjects = append(subjects, fmt.Sprintf(format, bus.StreamName(lane)))
		}
	}
	return subjects
}

// The broker sends its answer to whatever subject a message names, with no look at the sender's permissions,
// so a node could have acknowledgements stored under another's name. Hence senders have an account without streams.
const accounts = `# Written by gpuledger credentials, which replaces it whole. It holds only public keys.
accounts {
  gpuledger {
    jetstream: enabled
    exports: [{service: %[1]q}, {stream: %[4]q}]
    users: [
%[2]s    ]
  }
  gpuledger_senders {
    imports: [
      {service: {account: gpuledger, subject: %[1]q}}
      {stream: {account: gpuledger, subject: %[4]q}}
    ]
    users: [
%[3]s    ]
  }
}
`

const userEntry = `      # %q
      {nkey: %s, permissions: {
        publish: {allow: %s, deny: %s}
        subscribe: %s}}
`

func authorization(users []user) []byte {
	var receivers, senders []byte
	for _, u := range users {
		entry := fmt.Sprintf(userEntry, u.name, u.key, list(u.publish), list(u.never), list(u.subscribe))
		if u.name == "ingester" || u.name == "status" {
			receivers = append(receivers, entry...)
		} else {
			senders = append(senders, entry...)
		}
	}
	return fmt.Appendf(nil, accounts, schema.Subject{}.Pattern(), receivers, senders, bus.AnyResendSubject)
}

func list(subjects []string) string {
	return strings.ReplaceAll(fmt.Sprintf("%q", subjects), `" "`, `", "`)
}
