package formats

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpuledger/gpuledger/schema"
)

// bitOffsets place the members of the bit fields that rocprofiler-sdk spells out, as in hsakmttypes.h.
var bitOffsets = map[string]uint{
	// fw_version and sdma_fw_version
	"uCode": 0, "uCodeSDMA": 0,
	// capability; HotPluggable is also a memory bank's first flag
	"HotPluggable": 0, "HSAMMUPresent": 1, "SharedWithGraphics": 2, "QueueSizePowerOfTwo": 3, "QueueSize32bit": 4,
	"QueueIdleEvent": 5, "VALimit": 6, "WatchPointsSupported": 7, "WatchPointsTotalBits": 8, "DoorbellType": 12,
	"AQLQueueDoubleMap": 14, "DebugTrapSupported": 15, "WaveLaunchTrapOverrideSupported": 16,
	"WaveLaunchModeSupported": 17, "PreciseMemoryOperationsSupported": 18, "DEPRECATED_SRAM_EDCSupport": 19,
	"Mem_EDCSupport": 20, "RASEventNotify": 21, "ASICRevision": 22, "SRAM_EDCSupport": 26, "SVMAPISupported": 27,
	"CoherentHostAccess": 28, "DebugSupportedFirmware": 29, "PreciseALUOperationsSupported": 30,
	"PerQueueResetSupported": 31,
	// a memory bank's flags, a cache's type, a link's flags
	"NonVolatile": 1,
	"Data":        0, "Instruction": 1, "CPU": 2, "HSACU": 3,
	"Override": 0, "NonCoherent": 1, "NoAtomics32bit": 2, "NoAtomics64bit": 3, "NoPeerToPeerDMA": 4,
}

type jsonObject map[string]jsontext.Value

// properties flattens an object to the columns that agent_info.csv would have.
func (o jsonObject) properties() properties {
	flat := map[string]string{}
	for name, value := range o {
		key := columnKey(name)
		switch value.Kind() {
		case '0':
			flat[key] = string(value)
		case '"':
			text, _ := jsontext.AppendUnquote(nil, value) // It fails only over invalid UTF-8, which it replaces.
			flat[key] = string(text)
		case '{':
			var members map[string]uint64
			if json.Unmarshal(value, &members, lenient) != nil {
				continue
			}
			var bits uint64
			for member, n := range members {
				flat[key+member] = strconv.FormatUint(n, 10)
				if offset, ok := bitOffsets[member]; ok {
					bits |= n << offset
					flat[key] = strconv.FormatUint(bits, 10)
				}
			}
		}
	}
	return func(key string) string { return flat[key] }
}

// jsonAgent reads an agent of rocprofv3's JSON, which is also rocpd's extdata, and its handle.
func jsonAgent(value jsontext.Value) (schema.Agent, int64, error) {
	var record struct {
		ID   handle `json:"id"`
		UUID struct {
			Bytes jsontext.Value `json:"bytes"`
		} `json:"uuid"`
		MemBanks []jsonObject `json:"mem_banks"`
		Caches   []jsonObject `json:"caches"`
		IOLinks  []jsonObject `json:"io_links"`
	}
	var all jsonObject
	if err := errors.Join(json.Unmarshal(value, &record, lenient), json.Unmarshal(value, &all, lenient)); err != nil {
		return schema.Agent{}, 0, err
	}

	agent, err := newAgent(all.properties())
	if err != nil {
		return agent, 0, err
	}

	var bytes map[string]uint8 // The first eight are KFD's unique_id.
	if json.Unmarshal(record.UUID.Bytes, &bytes) == nil && agent.Type == "GPU" {
		agent.UniqueID = new(uint64)
		for i := range 8 {
			*agent.UniqueID |= uint64(bytes[fmt.Sprint("value", i)]) << (8 * i)
		}
	}

	err = errors.Join(
		fillAll(&agent.MemBanks, record.MemBanks),
		fillAll(&agent.Caches, record.Caches),
		fillAll(&agent.IOLinks, record.IOLinks))
	return agent, int64(record.ID.Handle), err
}

func fillAll[T any](list *[]T, objects []jsonObject) error {
	for i, object := range objects {
		if object == nil {
			return errors.New("an agent has a null memory bank, cache or link")
		}
		object["index"] = strconv.AppendInt(nil, int64(i), 10)
		var element T
		if err := fill(&element, object.properties()); err != nil {
			return err
		}
		*list = append(*list, element)
	}
	return nil
}
