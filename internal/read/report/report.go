// Package report gathers a job's post-mortem from the public views, and lays it out.
// It judges nothing itself. In its types, nil means unknown.
package report

import "time"

// A Report is what is known of one job.
type Report struct {
	Judgement
	Findings      []Finding      `json:"findings"` // the gravest first
	Job           Job            `json:"job"`
	Request       *Request       `json:"request"` // nil if no scheduler has a record of the job
	Disagreements []Disagreement `json:"disagreements"`
	Usage         []Usage        `json:"usage"`
	Cost          *Cost          `json:"cost"` // nil if nothing of it has a price
	Chains        []Chain        `json:"chains"`
	GPUs          []GPU          `json:"gpus"`
	Errors        []Errors       `json:"errors"`
	Timeline      []Happening    `json:"timeline"`
	Neighbours    []Neighbour    `json:"neighbours"`
	Runtimes      []Runtime      `json:"runtimes"`
	Targets       []Target       `json:"targets"`
	Engines       []Engine       `json:"engines"`
	Kernels       []Kernel       `json:"kernels"`       // the 20 that took longest
	GraphKernels  []GraphKernel  `json:"graph_kernels"` // the 20 that ran most often
	Gaps          []Gap          `json:"gaps"`
}

// A Job is a row of the view jobs.
type Job struct {
	ID             string     `json:"job_id"`
	Key            string     `json:"job_key"`
	Cluster        string     `json:"cluster"`
	Scheduler      string     `json:"scheduler"`
	Attempt        int        `json:"attempt"`
	ArrayID        *string    `json:"array_id"`
	Name           *string    `json:"job_name"`
	User           *string    `json:"user_name"`
	Account        *string    `json:"account"`
	Partition      *string    `json:"partition"`
	State          string     `json:"state"`
	SubmittedAt    *time.Time `json:"submitted_at"`
	StartedAt      *time.Time `json:"started_at"`
	LastSeenAt     *time.Time `json:"last_seen_at"`
	SchedulerState *string    `json:"scheduler_state"`
	ExitCode       *string    `json:"exit_code"`
	Hosts          []string   `json:"hosts"`
	GPUCount       *int       `json:"gpu_count"`
	GPUsUsed       *int       `json:"gpus_used"`
	Processes      int        `json:"process_count"`
	Ranks          int        `json:"rank_count"`
	Label          string     `json:"label"`

	ProcessesDropped bool `json:"processes_dropped"`
}

// A Finding is a row of the view job_findings.
type Finding struct {
	Code     string  `json:"code"`
	Severity string  `json:"severity"`
	Basis    string  `json:"basis"`
	Evidence string  `json:"evidence"`
	Fix      string  `json:"fix"`
	Follows  *string `json:"follows"` // the code of the finding that led to it; nil if none did
	Cause    string  `json:"cause"`
	Priority int     `json:"priority"`
}

// Usage is how hard the job worked the GPUs of one model, by their samples.
type Usage struct {
	Model       string   `json:"model"`
	BusyPercent *int     `json:"busy_percent"`
	PeakGiB     *float64 `json:"peak_vram_gib"`
	KWh         *float64 `json:"energy_kwh"`
}

// A Chain is the way from grant to use of processes that are alike.
type Chain struct {
	Ranks      *string  `json:"ranks"` // as 0-3,8
	Processes  int      `json:"processes"`
	Hosts      []string `json:"hosts"`
	Basis      string   `json:"basis"`
	FirstRank  *int     `json:"first_rank"`
	HiddenNode *int     `json:"hidden_node"` // a GPU that the first rank could open, and its HIP lacks
	HiddenBy   *string  `json:"hidden_by"`   // and why
	Links      struct {
		Granted    *Link `json:"granted"`
		Accessible *Link `json:"accessible"`
		ROCR       *Link `json:"rocr"`
		HIP        *Link `json:"hip"`
		Used       *Link `json:"used"`
	} `json:"links"`
}

// A Link is the GPUs that are left at one step of a chain.
type Link struct {
	Each     int    `json:"each"`      // how many each process has
	Nodes    []int  `json:"nodes"`     // the KFD nodes that any of them has
	NodeList string `json:"node_list"` // the same, as 2-9
	Text     string `json:"text"`      // as "2-9", or "1 of 2-9"
}

func (l Link) String() string { return l.Text }

// A GPU is one of the job's, under all its names.
type GPU struct {
	Host        string  `json:"host"`
	NodeID      int     `json:"node_id"`
	HIPIndex    *int    `json:"hip_index"` // the lowest in any process
	HiddenBy    *string `json:"hidden_by"` // why no process has one
	GRESIndex   *int    `json:"gres_index"`
	SMIIndex    *int    `json:"smi_index"` // as amd-smi numbers it on the host
	RenderNode  *string `json:"render_node"`
	PCIAddress  *string `json:"pci_address"`
	UUID        *string `json:"uuid"`
	Model       string  `json:"model"`
	Mode        *string `json:"compute_partition"`
	ISA         *string `json:"isa"`
	Granted     *bool   `json:"granted"`
	Used        *bool   `json:"used"`
	UsedByRanks *string `json:"used_by_ranks"`
}

// Errors is a row of the view job_errors.
type Errors struct {
	Host          string `json:"host"`
	PCIAddress    string `json:"pci_address"`
	Correctable   int64  `json:"correctable"`
	Uncorrectable int64  `json:"uncorrectable"`
	Deferred      *int64 `json:"deferred"`
}

// A Happening is a row of the view job_timeline.
type Happening struct {
	At         time.Time `json:"happened_at"`
	Host       string    `json:"host"`
	PCIAddress *string   `json:"pci_address"`
	Event      string    `json:"event"`
	Detail     string    `json:"detail"`
}

// A Neighbour is another job on one of the job's hosts.
type Neighbour struct {
	Label   string  `json:"label"`
	Host    string  `json:"host"`
	ID      string  `json:"job_id"`
	Key     string  `json:"job_key"`
	Name    *string `json:"job_name"`
	User    *string `json:"user_name"`
	Granted *string `json:"granted"`
	Used    string  `json:"used"`
}

// A Runtime is what HIP made of the GPUs, in the ranks for which that is the same.
type Runtime struct {
	Ranks      *string `json:"ranks"`
	Release    *string `json:"rocm_release"`
	ISA        *string `json:"isa"`
	CUs        *int    `json:"cu_count"`
	EnabledCUs *int    `json:"enabled_cus"`
	MaskedBy   *string `json:"masked_by"`
}

// A Target is the code that one binary would load on one ISA.
type Target struct {
	Path   string  `json:"path"`
	ISA    *string `json:"isa"`
	Target *string `json:"target"`
	Match  *string `json:"match"`
}

// An Engine is one of hipDNN's, over all of the job's GPUs.
type Engine struct {
	Name       *string `json:"engine"`
	Places     *string `json:"predicted_places"`
	Executions *int64  `json:"executions"`
	GPUTime    *Nanos  `json:"gpu_ns"`
	RanOn      int     `json:"ran_on_gpus"`
}

// A Kernel is a row of the view job_kernels.
type Kernel struct {
	Name      *string  `json:"kernel"`
	Calls     int64    `json:"calls"`
	Timed     int64    `json:"timed"`
	Total     *Nanos   `json:"total_ns"`
	Mean      *Nanos   `json:"mean_ns"`
	Share     *float64 `json:"share"`
	Estimated bool     `json:"estimated"`
}

// A GraphKernel is a kernel that ran inside graphs, where its time is unknown.
type GraphKernel struct {
	Name *string `json:"kernel"`
	Runs int64   `json:"graph_calls"`
}

// A Gap is a row of the view job_gaps, with all the hosts that had it.
type Gap struct {
	Hosts     []string   `json:"hosts"`
	StartedAt *time.Time `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at"` // nil also while it lasts
	Cause     string     `json:"cause"`
	Kind      string     `json:"kind"`
	Matters   bool       `json:"matters"`
}
