package probewire

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/schema"
)

type wireDevice struct {
	Index, API                                                                  uint32
	Ordinal, Domain, Bus, Device, Function, HIPVersion                          int32
	GlobalMemory, SharedPerBlock, SharedPerMultiprocessor, Warp, ThreadsInBlock int64
	Block, Grid                                                                 [3]int64
	ClockKHz, Multiprocessors                                                   int64
	Name, Arch                                                                  [256]byte
}

func (s *Session) device(body []byte) error {
	w, _, err := decode[wireDevice](body)
	if err != nil {
		return err
	}
	if _, seen := s.devices[w.Index]; seen || w.Index >= maxDevices || w.API >= uint32(len(apis)) {
		return fmt.Errorf("device %d of API %d is repeated or impossible", w.Index, w.API)
	}
	text := func(field [256]byte) *string {
		if name, _, _ := bytes.Cut(field[:], []byte{0}); len(name) > 0 {
			return new(string(name))
		}
		return nil
	}
	sizes := func(xyz [3]int64) []int64 {
		if slices.Min(xyz[:]) < 0 {
			return nil
		}
		return xyz[:]
	}
	device := schema.Device{
		ProcessID: s.Process, API: apis[w.API], Number: int32(w.Index), Ordinal: known(w.Ordinal), NodeID: nodeOf(w, s.Agents),
		Name: text(w.Name), Arch: text(w.Arch),
		PCIDomain: known(w.Domain), PCIBus: known(w.Bus), PCIDevice: known(w.Device), PCIFunction: known(w.Function),
		GlobalMemory: known(w.GlobalMemory), SharedPerBlock: known(w.SharedPerBlock), SharedPerMultiprocessor: known(w.SharedPerMultiprocessor),
		WarpSize: known(w.Warp), ThreadsPerBlock: known(w.ThreadsInBlock), MaxBlock: sizes(w.Block), MaxGrid: sizes(w.Grid),
		ClockKHz: known(w.ClockKHz), Multiprocessors: known(w.Multiprocessors),
	}
	s.devices[w.Index], s.ready.Devices = device, append(s.ready.Devices, device)
	return nil
}

// firstHIPWithPartitions is the oldest release known to give a partition's number as its PCI function.
const firstHIPWithPartitions = 60300000

// nodeOf finds the one KFD node at a device's PCI address. Rather than guess, it returns nil.
func nodeOf(w wireDevice, agents []schema.Agent) *int32 {
	// AMD's OpenCL tells no domain.
	onCard := slices.DeleteFunc(slices.Clone(agents), func(a schema.Agent) bool {
		domain := *cmp.Or(a.Domain, new(uint32(0)))
		return a.Type != "GPU" || a.LocationID == nil || int32(*a.LocationID>>3) != w.Bus<<5|w.Device || w.Domain >= 0 && int32(domain) != w.Domain
	})
	if len(onCard) > 1 && (w.HIPVersion < 0 || w.HIPVersion >= firstHIPWithPartitions) {
		onCard = slices.DeleteFunc(onCard, func(a schema.Agent) bool { return int32(*a.LocationID&7) != w.Function })
	}
	if len(onCard) != 1 {
		return nil
	}
	return new(onCard[0].NodeID)
}

func (s *Session) nodeOrNone(device uint32) int32 {
	if node := s.devices[device].NodeID; node != nil {
		return *node
	}
	return -1
}

type wireRuntime struct {
	API            uint32
	Devices        int32
	HasEnvironment uint32
}

func (s *Session) runtime(body []byte) error {
	w, environment, err := decode[wireRuntime](body)
	if err != nil {
		return err
	}
	if w.API >= uint32(len(apis)) || w.Devices > maxDevices {
		return fmt.Errorf("%d devices of API %d are impossible", w.Devices, w.API)
	}
	runtime := schema.Runtime{ProcessID: s.Process, API: apis[w.API]}
	if w.HasEnvironment != 0 {
		runtime.Env, runtime.EnvCut = s.Allow.Filter(strings.SplitSeq(string(environment), "\x00"))
	}
	if w.Devices >= 0 {
		runtime.NodeIDs = slices.Repeat([]int32{-1}, int(w.Devices))
		for index, device := range s.devices {
			if device.API == runtime.API && device.Ordinal != nil && *device.Ordinal < w.Devices {
				runtime.NodeIDs[*device.Ordinal] = s.nodeOrNone(index)
			}
		}
	}
	// The list of devices can follow the first report by a moment.
	s.ready.Runtimes = append(slices.DeleteFunc(s.ready.Runtimes, func(r schema.Runtime) bool { return r.API == runtime.API }), runtime)
	return nil
}

type wireMask struct {
	Number, Device uint32
	Stream         uint64
}

func (s *Session) mask(body []byte) error {
	w, tail, err := decode[wireMask](body)
	if err != nil {
		return err
	}
	words, err := decodeAll[uint32](tail, maxMaskWords)
	if err != nil {
		return err
	}
	if w.Number != s.masks || w.Number >= maxMasks {
		return fmt.Errorf("number %d is out of turn, or not below %d", w.Number, maxMasks)
	}
	mask := schema.StreamMask{ProcessID: s.Process, Session: s.status.Session, Number: int32(w.Number), NodeID: s.devices[w.Device].NodeID, Words: words}
	if w.Stream != 0 {
		mask.Stream = new(w.Stream)
	}
	s.masks++
	s.ready.Masks = append(s.ready.Masks, mask)
	return nil
}
