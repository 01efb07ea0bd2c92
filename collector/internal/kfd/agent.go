package kfd

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
	"github.com/gpuledger/gpuledger/internal/text/optional"
	"github.com/gpuledger/gpuledger/schema"
)

// agents reads every node. Like rocprofiler-sdk it skips one that cannot be read;
// unlike it, it goes on past a gap in the numbers.
func (root FS) agents() (agents []schema.Agent, problem error) {
	nodes, err := sysfile.Numbered(root.path(topologyDir+"/nodes"), "")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoDriver
	}
	if err != nil {
		return nil, err
	}

	cpuinfo, _ := sysfile.Read(root.path("proc/cpuinfo")) // without it a CPU has no name
	ofType := map[string]int32{}
	var skipped []int32
	for _, node := range nodes {
		dir := root.path(topologyDir+"/nodes/%d", node)
		agent, err := readProperties[schema.Agent](dir)
		if err != nil {
			skipped = append(skipped, node)
			problem = err
			continue
		}

		agent.NodeID = node
		agent.LogicalNodeID = int32(len(agents))
		agent.ModelName = sysfile.Text(dir + "/name")
		if id := sysfile.Number(dir + "/gpu_id"); id != nil {
			agent.GPUID = new(uint32(*id))
		}
		agent.MemBanks = readArray(dir+"/mem_banks", func(bank *schema.MemBank) *int32 { return &bank.Index })
		agent.Caches = readArray(dir+"/caches", func(cache *schema.Cache) *int32 { return &cache.Index })
		agent.IOLinks = readArray(dir+"/io_links", linkIndex)
		agent.P2PLinks = readArray(dir+"/p2p_links", linkIndex)
		derive(&agent, cpuinfo)
		agent.LogicalNodeTypeID = ofType[agent.Type]
		ofType[agent.Type]++
		agents = append(agents, agent)
	}

	if errors.Is(problem, fs.ErrPermission) {
		problem = fmt.Errorf("%w: is the collector in a device cgroup that hides GPUs?", problem)
	}
	if problem != nil {
		problem = fmt.Errorf("nodes %v are left out: %w", skipped, problem)
	}
	return agents, problem
}

func linkIndex(link *schema.Link) *int32 { return &link.Index }

// derive sets the fields that rocprofiler-sdk computes or fixes.
func derive(a *schema.Agent, cpuinfo string) {
	if a.NumXCC == nil {
		a.NumXCC = new(uint32(1))
	}
	if a.SIMDPerCU != nil && a.MaxWavesPerSIMD != nil {
		a.MaxWavesPerCU = new(*a.SIMDPerCU * *a.MaxWavesPerSIMD)
	}
	a.NumShaderBanks = divide(a.ArrayCount, a.SIMDArraysPerEngine)
	a.CUCount = divide(a.SIMDCount, a.SIMDPerCU)
	a.CUPerEngine = divide(a.CUCount, a.NumShaderBanks)

	// Only a GPU has these limits.
	a.WorkgroupMaxSize = new(uint32)
	a.WorkgroupMaxDim = []uint32{0, 0, 0}
	a.GridMaxSize = new(uint32)
	a.GridMaxDim = []uint32{0, 0, 0}

	switch {
	case isSet(a.CPUCoresCount):
		deriveCPU(a, cpuinfo)
	case isSet(a.SIMDCount):
		deriveGPU(a)
	default:
		a.Type = "NONE"
	}
}

func deriveCPU(a *schema.Agent, cpuinfo string) {
	a.Type = "CPU"
	a.VendorName = new("CPU")
	a.CUCount = a.CPUCoresCount
	a.GPUID = new(optional.OrZero(a.GPUID))
	a.Name, a.FamilyID = describeCPU(cpuinfo, a.CPUCoreIDBase)
	a.ProductName = a.Name
}

func deriveGPU(a *schema.Agent) {
	a.Type = "GPU"
	a.VendorName = new("AMD")
	a.WorkgroupMaxSize = new(uint32(1024))
	a.WorkgroupMaxDim = []uint32{1024, 1024, 1024}
	a.GridMaxSize = new(uint32(math.MaxUint32))
	a.GridMaxDim = []uint32{math.MaxInt32, 65535, 65535}

	if version := optional.OrZero(a.GFXTargetVersion); version > 0 {
		major, minor, stepping := version/10000%100, version/100%100, version%100
		a.Name = new(fmt.Sprintf("gfx%d%d%x", major, minor, stepping))
	}
	for _, version := range []*uint32{a.FWVersion, a.SDMAFWVersion} {
		if version != nil {
			*version &= 1<<10 - 1 // the microcode's bits
		}
	}
}

// divide gives 0 for a divisor of 0, as the SDK does.
func divide(dividend, divisor *uint32) *uint32 {
	switch {
	case dividend == nil || divisor == nil:
		return nil
	case *divisor == 0:
		return new(uint32)
	}
	return new(*dividend / *divisor)
}

// describeCPU finds the entry of /proc/cpuinfo with the given APIC id.
func describeCPU(cpuinfo string, apicID *uint32) (name *string, family *uint32) {
	for entry := range strings.SplitSeq(cpuinfo, "\n\n") {
		value := func(key string) string {
			return strings.TrimSpace(strings.TrimPrefix(sysfile.Field(entry, key), ":"))
		}
		if apicID != nil && value("apicid") == fmt.Sprint(*apicID) {
			if number, err := strconv.ParseUint(value("cpu family"), 10, 32); err == nil {
				family = new(uint32(number))
			}
			return new(strings.Clone(value("model name"))), family
		}
	}
	return nil, nil
}

func readArray[T any](dir string, index func(*T) *int32) []T {
	numbers, err := sysfile.Numbered(dir, "")
	if err != nil {
		return nil
	}
	elements := make([]T, 0, len(numbers))
	for _, number := range numbers {
		if element, err := readProperties[T](fmt.Sprint(dir, "/", number)); err == nil {
			*index(&element) = number
			elements = append(elements, element)
		}
	}
	return elements
}

// readProperties fills the optional numbers of T from the "key value" lines whose keys
// are their column names. An unknown key is ignored, and a value that does not fit stays nil.
func readProperties[T any](dir string) (record T, err error) {
	text, err := sysfile.Read(dir + "/properties")
	if err != nil {
		return record, err
	}
	values := map[string]string{}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) == 2 {
			values[words[0]] = words[1]
		}
	}
	if len(values) == 0 {
		return record, fmt.Errorf("%s/properties is empty", dir)
	}
	for field, target := range reflect.ValueOf(&record).Elem().Fields() {
		number, err := strconv.ParseUint(values[field.Tag.Get("col")], 10, 64)
		switch pointer := target.Addr().Interface().(type) {
		case **uint32:
			if err == nil && number <= math.MaxUint32 {
				*pointer = new(uint32(number))
			}
		case **uint64:
			if err == nil {
				*pointer = new(number)
			}
		}
	}
	return record, nil
}
