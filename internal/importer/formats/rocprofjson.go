package formats

import (
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type handle struct {
	Handle uint64 `json:"handle"`
}

type xyz struct {
	X uint64 `json:"x"`
	Y uint64 `json:"y"`
	Z uint64 `json:"z"`
}

func (v xyz) dim() Dim { return Dim{v.X, v.Y, v.Z} }

type kernelSymbol struct {
	ID        uint64 `json:"kernel_id"`
	Mangled   string `json:"kernel_name"`
	Formatted string `json:"formatted_kernel_name"`
}

type kernelDispatch struct {
	Start  uint64  `json:"start_timestamp"`
	End    uint64  `json:"end_timestamp"`
	Stream *handle `json:"stream_id"`
	Info   *struct {
		Agent     handle `json:"agent_id"`
		Queue     handle `json:"queue_id"`
		Kernel    uint64 `json:"kernel_id"`
		Workgroup xyz    `json:"workgroup_size"`
		Grid      xyz    `json:"grid_size"`
	} `json:"dispatch_info"`
}

// maxKernelIDs bounds the kernel ids that the processes of one file launch.
const maxKernelIDs = 1 << 20

// rocprofReader reads rocprofv3's JSON. A process lists every kernel that it
// loaded, most of them never launched, so the names wait in a scratch file.
type rocprofReader struct {
	*File
	names []int // for each kernel id launched, in order of first launch, its index in Kernels
}

func (f *File) readRocprofJSON(d *document) error {
	if f.Format != "" {
		return errors.New("the file holds two traces")
	}
	r := &rocprofReader{File: f}
	f.Format = RocprofV3JSON
	f.finish = func(l *Launch) { l.Kernel = r.names[l.Kernel] }
	if d.PeekKind() == '{' {
		return r.process(d)
	}
	return d.between('[', ']', func() error { return r.process(d) })
}

func (r *rocprofReader) process(d *document) error {
	p := &Process{numbering: agentHandle, handles: map[int64]int32{}}
	index, err := r.addProcess(p)
	if err != nil {
		return err
	}
	symbols, err := newScratch()
	if err != nil {
		return err
	}
	defer symbols.close()
	encoder := gob.NewEncoder(symbols)
	loaded := 0
	launched := map[uint64]int{} // kernel id → index in r.names

	err = d.object(func(key string) error {
		switch key {
		case "metadata":
			var metadata struct {
				PID  int32 `json:"pid"`
				Node struct {
					Hostname string `json:"hostname"`
				} `json:"node"`
			}
			err := d.decode(&metadata)
			p.PID, p.Host = int(metadata.PID), metadata.Node.Hostname
			return err
		case "agents":
			var agents agentList
			err := d.array(func(value jsontext.Value) error {
				agent, handle, err := jsonAgent(value)
				if err != nil {
					return err
				}
				p.handles[handle] = agent.NodeID
				return agents.add(agent)
			})
			p.Topology = r.topology(agents)
			return err
		case "kernel_symbols":
			return d.array(func(value jsontext.Value) error {
				var symbol kernelSymbol
				loaded++
				return errors.Join(json.Unmarshal(value, &symbol, lenient), encoder.Encode(symbol))
			})
		case "buffer_records":
			return d.object(func(key string) error {
				if key != "kernel_dispatch" {
					return d.SkipValue()
				}
				return d.array(func(value jsontext.Value) error { return r.dispatch(value, index, launched) })
			})
		}
		return d.SkipValue()
	})
	if err != nil {
		return err
	}
	return r.name(launched, symbols, loaded)
}

func (r *rocprofReader) dispatch(value jsontext.Value, process int, launched map[uint64]int) error {
	var k kernelDispatch
	if err := json.Unmarshal(value, &k, lenient); err != nil {
		return err
	}
	if k.Info == nil {
		return errors.New("a kernel dispatch lacks dispatch_info")
	}
	l := Launch{
		Process: process,
		Device:  int64(k.Info.Agent.Handle),
		Queue:   k.Info.Queue.Handle,
		Grid:    k.Info.Grid.dim(),
		Block:   k.Info.Workgroup.dim(),
	}
	if k.Stream != nil {
		l.Queue = k.Stream.Handle
	}
	if !l.span(k.Start, k.End) {
		r.Untimed++
		return nil
	}

	slot, known := launched[k.Info.Kernel]
	if !known {
		slot = len(r.names)
		if slot == maxKernelIDs {
			return fmt.Errorf("more than %d different kernels", maxKernelIDs)
		}
		launched[k.Info.Kernel] = slot
		r.names = append(r.names, 0)
	}
	l.Kernel = slot
	return r.add(&l)
}

// name looks up the kernels that a process launched among those it loaded.
func (r *rocprofReader) name(launched map[uint64]int, symbols *scratch, loaded int) error {
	if err := symbols.Flush(); err != nil {
		return err
	}
	decoder := gob.NewDecoder(symbols.reader())
	for range loaded {
		var symbol kernelSymbol
		err := decoder.Decode(&symbol)
		if slot, ok := launched[symbol.ID]; ok && err == nil {
			if symbol.Formatted == "" {
				symbol.Formatted = symbol.Mangled
			}
			r.names[slot], err = r.kernel(symbol.Formatted)
			delete(launched, symbol.ID)
		}
		if err != nil {
			return err
		}
	}
	if len(launched) > 0 {
		return fmt.Errorf("kernel_symbols lacks %d of the kernels that were launched", len(launched))
	}
	return nil
}
