package local

import (
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const brokerUser = "gpuledger"

// StartBroker runs NATS inside this process, on loopback and behind a password.
func StartBroker(dir string, port int, password string) (*server.Server, error) {
	broker, err := server.NewServer(&server.Options{
		Host:              "127.0.0.1",
		Port:              port,
		Username:          brokerUser,
		Password:          password,
		NoSigs:            true,
		NoLog:             true,
		JetStream:         true,
		StoreDir:          dir,
		SyncAlways:        true,    // a collector deletes what the broker has acknowledged
		JetStreamMaxStore: 1 << 50, // the streams have their own limits, which need not all fit the disk at once
	})
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	broker.Start()
	if !broker.ReadyForConnections(30*time.Second) || !broker.JetStreamEnabled() {
		broker.Shutdown()
		return nil, fmt.Errorf("start NATS on port %d with its store in %s: it did not come up", port, dir)
	}
	return broker, nil
}

// BrokerURL is how a client reaches such a broker.
func BrokerURL(port int, password string) string {
	return fmt.Sprintf("nats://%s:%s@127.0.0.1:%d", brokerUser, password, port)
}
