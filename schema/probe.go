package schema

// Runtime is what the probe saw when a process's HIP or OpenCL runtime had started.
// It overrules what is inferred from the environment at exec.
type Runtime struct {
	ProcessID
	API    string            `col:"api"` // hip or opencl
	Env    map[string]string `col:"env"`
	EnvCut []string          `col:"env_cut"`
	// The KFD node of each device, in the runtime's order; -1 where none matches.
	// Empty if the runtime listed no device, nil if it was not asked.
	NodeIDs []int32 `col:"node_ids"`
}

// Kind implements Record.
func (Runtime) Kind() string { return "runtime" }

// StreamMask is a call of hipExtStreamCreateWithCUMask.
type StreamMask struct {
	ProcessID
	Session int64    `col:"session"`
	Number  int32    `col:"number"` // counts the session's calls
	Stream  *uint64  `col:"stream"` // as in Shape; nil if the call failed
	NodeID  *int32   `col:"node_id"`
	Words   []uint32 `col:"words"` // the mask asked for, lowest word first
}

// Kind implements Record.
func (StreamMask) Kind() string { return "stream_mask" }

// EngineUse counts the successful calls of hipdnnBackendExecute since a session began.
type EngineUse struct {
	ProcessID
	Session    int64 `col:"session"`
	EngineID   int64 `col:"engine_id"` // 0 if the plan does not tell
	NodeID     int32 `col:"node_id"`   // -1 if unknown
	Executions int64 `col:"executions"`
}

// Kind implements Record.
func (EngineUse) Kind() string { return "engine_use" }
