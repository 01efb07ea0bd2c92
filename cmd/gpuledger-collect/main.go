// Gpuledger-collect is `gpuledger collect` without the rest, for the nodes of a fleet.
package main

import (
	"errors"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/command"
)

func main() {
	var common command.Common
	root := command.Collect(&common, func(options ...nats.Option) (*nats.Conn, error) {
		if common.NATS.URL == "" {
			return nil, errors.New("name the broker with --nats-url, or use `gpuledger up` on a single machine")
		}
		return bus.Connect(common.NATS, options...)
	})
	root.Use = "gpuledger-collect"
	root.Example = strings.ReplaceAll(root.Example, "gpuledger collect", root.Use)
	root.Version = command.Version()
	command.MakeRoot(root, &common)
	root.Flag("nats-url").Usage = "NATS's `URLs`, with commas between"
	command.Main(root)
}
