package probewire

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/schema"
)

type wireDevice struct {
	Index, API                    uint32
	Ordinal                       int32
	Domain, Bus, Device, Function int32
	HIPVersion                    int32

	GlobalMemory            int64
	SharedPerBlock          int64
	SharedPerMultiprocessor int64
	Warp                    int64
	ThreadsInBlock          int64
	Block, Grid             [3]int64
	ClockKHz                int64
	Multiprocessors         int64

	Name, Arch [256]byte
}

func (s *Session) device(body []byte) error {
	w, _, err := decode[wireDevice](body)
	if err != nil {
		return err
	}
	if _, seen := s.devices[w.Index]; seen || w.Index >= maxDevices || w.API >= uint32(len(apis)) {
		return fmt.Errorf("device %d of API %d is repeated or impossible", w.Index, w.API)
	}

	device := schema.Device{
		ProcessID:               s.Process,
		API:                     apis[w.API],
		Number:                  int32(w.Index),
		Ordinal:                 known(w.Ordinal),
		NodeID:                  nodeOf(w, s.Agents),
		Name:                    knownText(w.Name),
		Arch:                    knownText(w.Arch),
		PCIDomain:               known(w.Domain),
		PCIBus:                  known(w.Bus),
		PCIDevice:               known(w.Device),
		PCIFunction:             known(w.Function),
		GlobalMemory:            known(w.GlobalMemory),
		SharedPerBlock:          known(w.SharedPerBlock),
		SharedPerMultiprocessor: known(w.SharedPerMultiprocessor),
		WarpSize:                known(w.Warp),
		ThreadsPerBlock:         known(w.ThreadsInBlock),
		MaxBlock:                knownSizes(w.Block),
		MaxGrid:                 knownSizes(w.Grid),
		ClockKHz:                known(w.ClockKHz),
		Multiprocessors:         known(w.Multiprocessors),
	}
	s.devices[w.Index] = device
	s.ready.Devices = append(s.ready.Devices, device)
	return nil
}

func knownText(field [256]byte) *string {
	text, _, _ := bytes.Cut(field[:], []byte{0})
	if len(text) == 0 {
		return nil
	}
	return new(string(text))
}

func knownSizes(xyz [3]int64) []int64 {
	if slices.Min(xyz[:]) < 0 {
		return nil
	}
	return xyz[:]
}

// firstHIPWithPartitions is the oldest release known to give a partition's number as its PCI function.
const firstHIPWithPartitions = 60300000

// nodeOf finds the one KFD node at a device's PCI address. Rather than guess, it returns nil.
func nodeOf(w wireDevice, agents []schema.Agent) *int32 {
	onCard := slices.DeleteFunc(slices.Clone(agents), func(a schema.Agent) bool { return !isOnCard(a, w) })
	tellsPartition := w.HIPVersion < 0 || w.HIPVersion >= firstHIPWithPartitions
	if len(onCard) > 1 && tellsPartition {
		onCard = slices.DeleteFunc(onCard, func(a schema.Agent) bool { return int32(*a.LocationID&7) != w.Function })
	}
	if len(onCard) != 1 {
		return nil
	}
	return new(onCard[0].NodeID)
}

// isOnCard tells whether an agent is a GPU with the device's PCI address, whatever its function.
func isOnCard(a schema.Agent, w wireDevice) bool {
	if a.Type != "GPU" || a.LocationID == nil {
		return false
	}
	domain := int32(0)
	if a.Domain != nil {
		domain = int32(*a.Domain)
	}
	// AMD's OpenCL tells no domain.
	if w.Domain >= 0 && w.Domain != domain {
		return false
	}
	// A location has 8 bits of bus, 5 of device and 3 of function.
	return int32(*a.LocationID>>3) == w.Bus<<5|w.Device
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
	others := slices.DeleteFunc(s.ready.Runtimes, func(r schema.Runtime) bool { return r.API == runtime.API })
	s.ready.Runtimes = append(others, runtime)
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
	mask := schema.StreamMask{
		ProcessID: s.Process,
		Session:   s.status.Session,
		Number:    int32(w.Number),
		NodeID:    s.devices[w.Device].NodeID,
		Words:     words,
	}
	if w.Stream != 0 {
		mask.Stream = new(w.Stream)
	}
	s.masks++
	s.ready.Masks = append(s.ready.Masks, mask)
	return nil
}
