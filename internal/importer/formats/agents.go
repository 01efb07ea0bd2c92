package formats

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/schema"
)

// Topology is the agents that a trace lists, sealed.
type Topology struct {
	schema.Topology
	Agents []schema.Agent
}

// numbering is what a file's GPU numbers count.
type numbering int

const (
	unspecified numbering = iota // a KFD node or an ordinal, by the tool's release
	kfdNode
	logicalNode // or the KFD node, if rocprofv3 was told so
	gpuIndex
	agentHandle
)

// NoDevice is the device of a launch whose file names none.
const NoDevice = -1

// Node returns the KFD node behind a launch's device, or nil if the file leaves it open.
func (p *Process) Node(device int64) *int32 {
	switch p.numbering {
	case kfdNode:
		if node := int32(device); node >= 0 && int64(node) == device {
			return &node
		}
	case logicalNode:
		byLogicalNode := p.findGPU(device, func(a schema.Agent) int32 { return a.LogicalNodeID })
		byNode := p.findGPU(device, func(a schema.Agent) int32 { return a.NodeID })
		return cmp.Or(byLogicalNode, byNode)
	case gpuIndex:
		return p.findGPU(device, func(a schema.Agent) int32 { return a.LogicalNodeTypeID })
	case agentHandle:
		if node, ok := p.handles[device]; ok {
			return &node
		}
	}
	return nil
}

// findGPU returns the KFD node of the GPU whose number is device.
func (p *Process) findGPU(device int64, number func(schema.Agent) int32) *int32 {
	if p.Topology == nil {
		return nil
	}
	for _, agent := range p.Topology.Agents {
		if agent.Type == "GPU" && int64(number(agent)) == device {
			return &agent.NodeID
		}
	}
	return nil
}

// agentList gathers the agents of one process.
type agentList []schema.Agent

func (list *agentList) add(agent schema.Agent) error {
	if len(*list) == maxAgents {
		return fmt.Errorf("more than %d agents", maxAgents)
	}
	if !slices.ContainsFunc(*list, func(a schema.Agent) bool { return a.NodeID == agent.NodeID }) {
		*list = append(*list, agent)
	}
	return nil
}

// topology seals a list. Processes with equal lists share one.
func (f *File) topology(agents agentList) *Topology {
	if len(agents) == 0 {
		return nil
	}
	slices.SortFunc(agents, func(a, b schema.Agent) int { return cmp.Compare(a.NodeID, b.NodeID) })
	ofType := map[string]int32{}
	for i := range agents {
		agents[i].LogicalNodeTypeID = ofType[agents[i].Type]
		ofType[agents[i].Type]++
	}
	t := &Topology{Agents: agents}
	t.Seal(agents)
	for _, p := range f.Processes {
		if p.Topology != nil && p.Topology.Hash == t.Hash {
			return p.Topology
		}
	}
	return t
}

// readAgentInfo reads rocprofv3's agent_info.csv as a process that launched nothing.
func (f *File) readAgentInfo(s *sheet) error {
	var agents agentList
	for s.next() {
		agent, err := newAgent(func(key string) string { return s.text(s.column(key)) })
		s.fail(err)
		s.fail(agents.add(agent))
	}
	if s.err == nil && len(agents) == 0 {
		return atLine(s.line+1, errors.New("no agents follow the header"))
	}
	f.Processes = []*Process{{Topology: f.topology(agents)}}
	return s.err
}

// properties gives a value by its columnKey, or nothing.
type properties func(key string) string

func newAgent(get properties) (schema.Agent, error) {
	var agent schema.Agent
	if get("nodeid") == "" {
		return agent, errors.New("an agent has no node id")
	}
	err := fill(&agent, get)
	if get("logicalnodeid") == "" {
		agent.LogicalNodeID = agent.NodeID
	}
	switch strings.ToUpper(cmp.Or(get("agenttype"), get("type"))) {
	case "CPU", "1":
		agent.Type = "CPU"
	case "GPU", "2":
		agent.Type = "GPU"
	default:
		agent.Type = "NONE"
	}
	return agent, err
}

// fill sets a record's numbers, text and dims from the properties that are
// named as their columns: both follow rocprofiler_agent_t.
func fill(record any, get properties) error {
	value := reflect.ValueOf(record).Elem()
	for field, target := range value.Fields() {
		name := field.Tag.Get("col")
		var err error
		if field.Type == reflect.TypeFor[[]uint32]() {
			err = setDim(target, columnKey(name), get)
		} else if text := get(columnKey(name)); text != "" && field.Type.Kind() != reflect.Slice {
			err = set(target, text)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// setDim reads a dim, which has a property for each axis.
func setDim(target reflect.Value, key string, get properties) error {
	for _, axis := range []string{"x", "y", "z"} {
		text := get(key + axis)
		if text == "" {
			continue
		}
		size := reflect.New(target.Type().Elem()).Elem()
		if err := set(size, text); err != nil {
			return err
		}
		target.Set(reflect.Append(target, size))
	}
	return nil
}

func set(target reflect.Value, text string) error {
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	if target.Kind() == reflect.String {
		target.SetString(text)
		return nil
	}
	if text == "-1" && target.CanUint() { // the render minor of an agent with none
		target.SetZero()
		return nil
	}
	n, err := wholeNumber(text)
	switch {
	case err != nil:
		return err
	case target.CanUint() && !target.OverflowUint(n):
		target.SetUint(n)
	case target.CanInt() && n < 1<<31:
		target.SetInt(int64(n))
	default:
		return fmt.Errorf("%d is too large", n)
	}
	return nil
}
