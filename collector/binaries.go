package collector

import (
	"github.com/gpuledger/gpuledger/collector/internal/codeobject"
	"github.com/gpuledger/gpuledger/schema"
)

func init() {
	extraSources["binaries"] = func(c *collector) source { return binarySource{c, codeobject.NewWatcher()} }
}

// binarySource reports the GPU code and the hipDNN plugins that the driver's clients have mapped.
type binarySource struct {
	*collector
	watcher *codeobject.Watcher
}

func (b binarySource) scan(s *scan) error {
	for _, t := range b.processes.live {
		if len(t.mapped) == 0 || !t.OpenedKFD || t.UID == nil {
			continue
		}
		paths := make([]string, len(t.mapped))
		for i, mapping := range t.mapped {
			if paths[i] = mapping.Path; mapping.Deleted {
				paths[i] += codeobject.Deleted
			}
		}
		b.watcher.See(codeobject.Mapped{ID: t.ProcessID, Dir: b.proc.Path(t.PID, ""), UID: *t.UID, Env: t.Env, Paths: paths})
	}
	if s.fresh {
		b.watcher.Resend()
	}
	patience := s.patience
	if !s.last {
		patience /= 20 // a later scan picks up what takes longer
	}
	records, err := b.watcher.Changed(patience, func(id schema.ProcessID) bool {
		t := b.processes.byPID[id.PID]
		return t != nil && t.ProcessID == id
	})
	emit(b.collector, schema.Facts, records...)
	return err
}
