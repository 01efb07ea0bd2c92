package collector

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gpuledger/gpuledger/collector/internal/kfd"
	"github.com/gpuledger/gpuledger/collector/internal/slurm"
	"github.com/gpuledger/gpuledger/internal/daemon/archive"
)

// Capture packs the files that describe the node's hardware, and none that tell of a process, a job or a user.
// It reads the archive back, and fails unless that gives the same topology and agents as the node.
func Capture(config Config) ([]byte, error) {
	config = config.Defaults()
	snapshot, err := readHardware(config)
	if err != nil {
		return nil, err
	}
	if len(snapshot.Agents) == 0 && len(snapshot.Topology.Cards) == 0 {
		return nil, fmt.Errorf("there is no AMD GPU to capture: %w", snapshot.Problem)
	}

	var packed bytes.Buffer
	w := archive.NewWriter(&packed, config.Root)
	w.Copy(kfd.FS(config.Root).Files(snapshot)...)
	w.Copy(filepath.Join(config.Root, "proc/uptime"), filepath.Join(config.Root, "proc/sys/kernel/random/boot_id"))
	w.Put("proc/sys/kernel/hostname", []byte(config.Host+"\n"))
	captureGres(w, config)
	if err := w.Close(); err != nil {
		return nil, err
	}
	return packed.Bytes(), readsAs(packed.Bytes(), snapshot)
}

// captureGres makes a file of --gres-conf the one that a collector finds by itself.
func captureGres(w *archive.Writer, config Config) {
	places := gresPlaces
	if config.GresConf != "" {
		places = []string{config.GresConf}
		if path := filepath.Join("/", config.GresConf); path != gresPlaces[0] {
			w.Put(gresPlaces[0][1:], []byte("Include "+path+"\n"))
		}
	}
	for _, place := range places {
		files, devices := slurm.GresFiles(config.Root, place, config.Host)
		for _, file := range files {
			w.Copy(filepath.Join(config.Root, file))
		}
		for _, device := range devices {
			w.CopyLink(filepath.Join(config.Root, device))
		}
	}
}

func readsAs(packed []byte, original *kfd.Snapshot) error {
	root, err := archive.Unpack(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)

	copied, err := readHardware(Config{Root: root}.Defaults())
	if err == nil && copied.Topology.Hash != original.Topology.Hash {
		err = errors.New("the capture reads otherwise than the node: if no GPU was being changed, report this as a bug")
	}
	return err
}
