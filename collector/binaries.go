package collector

import (
	"slices"

	"github.com/gpuledger/gpuledger/collector/internal/codeobject"
	"github.com/gpuledger/gpuledger/collector/internal/process"
	"github.com/gpuledger/gpuledger/schema"
)

// maxModules is the most code-object files that one reading of a process's mappings reports.
const maxModules = 128

func newBinarySource(c *collector) source {
	return binarySource{c, codeobject.NewWatcher()}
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
		b.watcher.See(codeobject.Mapped{
			ID:    t.ProcessID,
			Dir:   b.proc.Path(t.PID, ""),
			UID:   *t.UID,
			Env:   t.Env,
			Paths: pathsToRead(t.mapped),
		})
	}
	if s.fresh {
		b.watcher.Resend()
	}

	timeout := s.timeout
	if !s.last {
		timeout /= 20 // a later scan picks up what takes longer
	}
	records, err := b.watcher.Changed(timeout, b.isRunning)
	emit(b.collector, schema.Facts, records...)
	return err
}

func (b binarySource) isRunning(id schema.ProcessID) bool {
	t := b.processes.byPID[id.PID]
	return t != nil && t.ProcessID == id
}

func pathsToRead(mapped []process.Mapping) []string {
	var libraries, modules []string
	for _, mapping := range mapped {
		switch {
		case mapping.Deleted:
			libraries = append(libraries, mapping.Path+codeobject.Deleted)
		case process.IsModule([]byte(mapping.Path)):
			modules = append(modules, mapping.Path)
		default:
			libraries = append(libraries, mapping.Path)
		}
	}
	// rocBLAS can load hundreds of modules, which must not crowd out the libraries.
	return slices.Concat(libraries, modules[:min(len(modules), maxModules)])
}
