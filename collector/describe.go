package collector

import (
	"github.com/gpuledger/gpuledger/collector/internal/kfd"
	"github.com/gpuledger/gpuledger/schema"
)

// Describe returns the hardware that a collector with these settings would report now.
func Describe(config Config) (schema.Topology, []schema.Agent, error) {
	snapshot, err := readHardware(config.Defaults())
	if err != nil {
		return schema.Topology{}, nil, err
	}
	return snapshot.Topology, snapshot.Agents, nil
}

func readHardware(config Config) (*kfd.Snapshot, error) {
	source := topologySource{collector: &collector{Config: config, kfd: kfd.FS(config.Root)}}
	return source.read(nil)
}
