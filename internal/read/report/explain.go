package report

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
)

// A Plan is a job that has not been submitted. Its empty fields have defaults.
type Plan struct {
	Cluster    string            `json:"cluster,omitempty"`
	Host       string            `json:"host,omitempty"`
	Grant      string            `json:"grant,omitempty"` // GRES indexes, as 0,2-3
	Unconfined bool              `json:"unconfined"`
	Release    string            `json:"rocm_release,omitempty"`
	Env        map[string]string `json:"env"`
}

// An Explanation is what a plan would see.
type Explanation struct {
	Plan    Plan      `json:"plan"`
	GPUs    []Outlook `json:"gpus"`
	Ignored []string  `json:"ignored"` // variables that have no bearing
}

// An Outlook is a row of the SQL function explain_visibility.
type Outlook struct {
	NodeID         int     `json:"node_id"`
	GRESIndex      *int    `json:"gres_index"`
	PCIAddress     *string `json:"pci_address"`
	Granted        bool    `json:"granted"`
	Accessible     bool    `json:"accessible"`
	HSAIndex       *int    `json:"hsa_index"`
	HIPIndex       *int    `json:"hip_index"`
	OpenCLIndex    *int    `json:"opencl_index"`
	ISA            *string `json:"isa"`
	HiddenBy       *string `json:"hidden_by"`
	OpenCLHiddenBy *string `json:"opencl_hidden_by"`
}

// Explain applies the rules of process_visibility to a plan.
func Explain(ctx context.Context, db Database, plan Plan) (*Explanation, error) {
	e := &Explanation{Plan: plan, Ignored: []string{}}
	err := fetch(ctx, db, part{"explain", &e.GPUs},
		plan.Host, plan.Env, plan.Grant, !plan.Unconfined, plan.Release, plan.Cluster)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == pgerror.RaiseException {
		return nil, fmt.Errorf("%s. %s", refusal.Message, refusal.Hint)
	}
	if err != nil {
		return nil, err
	}

	var ignored []struct{ Name string }
	err = fetch(ctx, db, part{"ignored", &ignored}, slices.Sorted(maps.Keys(plan.Env)))
	for _, variable := range ignored {
		e.Ignored = append(e.Ignored, variable.Name)
	}
	return e, err
}

func (e *Explanation) layOut(p *page) {
	var hsa, hip, opencl int
	var shown []Outlook
	for _, g := range e.GPUs {
		if g.HSAIndex != nil {
			hsa++
		}
		if g.HIPIndex != nil {
			hip++
		}
		if g.OpenCLIndex != nil {
			opencl++
		}
		if g.Accessible {
			shown = append(shown, g)
		}
	}
	p.title(fmt.Sprintf("Of %s, HSA would see %d, HIP %d and OpenCL %d", count(len(e.GPUs), "GPU"), hsa, hip, opencl))

	header := []string{"GRES", "KFD", "PCI", "granted", "HSA", "HIP", "OpenCL", "ISA, or why it is hidden"}
	tabulate(p, "The GPUs that it could open", shown, len(shown), header, func(g Outlook) []any {
		why := cell(g.ISA)
		if g.HiddenBy != nil {
			why = *g.HiddenBy
		} else if g.OpenCLHiddenBy != nil {
			why += "; for OpenCL, " + *g.OpenCLHiddenBy
		}
		return []any{
			or(g.GRESIndex, none), g.NodeID, g.PCIAddress, g.Granted,
			or(g.HSAIndex, none), or(g.HIPIndex, none), or(g.OpenCLIndex, none), why,
		}
	})
	if closed := len(e.GPUs) - len(shown); closed > 0 {
		p.line(fmt.Sprintf("The device cgroup would keep it from the other %d.", closed))
	}
	if len(e.Ignored) > 0 {
		p.line("No runtime's device list depends on " + some(e.Ignored, len(e.Ignored), ", ") + ".")
	}
}
