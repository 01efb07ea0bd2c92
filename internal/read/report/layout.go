package report

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

func (r *Report) layOut(p *page) {
	p.title(fmt.Sprintf("Job %s: %s", r.Job.title(), r.Verdict))
	for _, problem := range Problems(r.Findings) {
		problem.layOut(p)
	}
	r.layOutJob(p)
	r.layOutChains(p)
	r.layOutGPUs(p)
	r.layOutSurroundings(p)
	r.layOutCode(p)
	r.layOutGaps(p)
}

// layOut gives one fix. The whole report also has those of the problem's results, where they differ.
func (problem Problem) layOut(p *page) {
	p.heading(fmt.Sprintf("%s %s (%s)", strings.ToUpper(problem.Severity), problem.Code, problem.Basis))
	p.line(problem.Evidence)
	p.command("Fix:", problem.Fix)

	for _, result := range problem.Results {
		p.line(fmt.Sprintf("Likely result, %s (%s): %s", result.Code, result.Severity, result.Evidence))
		if p.whole && result.Fix != problem.Fix {
			p.command("If that remains:", result.Fix)
		}
	}
}

func (r *Report) layOutJob(p *page) {
	p.heading("Job")
	p.line(r.Job.owner())
	if r.Request != nil {
		for _, line := range r.Request.Lines() {
			p.line(line)
		}
	}
	p.line(r.Job.timeline())
	if r.Job.StartedAt != nil || r.Job.Processes > 0 || r.Job.GPUCount != nil {
		p.line(r.Job.size())
		if r.Job.ProcessesDropped {
			p.line("its processes are past --process-days, so its chain, code and kernels are no longer known")
		}
	}
	for _, u := range r.Usage {
		if u.BusyPercent != nil || u.PeakGiB != nil {
			p.line(fmt.Sprintf("%s: the GPUs it used were %s%% busy, and it held up to %s GiB on one",
				u.Model, cell(u.BusyPercent), cell(u.PeakGiB)))
		}
		if u.KWh != nil {
			p.line(fmt.Sprintf("%s: its GPUs drew %s kWh", u.Model, Kilowatthours(*u.KWh)))
		}
	}
	if r.Cost != nil {
		p.line("it cost " + r.Cost.String())
	}
}

func (r *Report) layOutSurroundings(p *page) {
	header := []string{"topic", "host", "the scheduler says", "the nodes show"}
	tabulate(p, "Where the scheduler and the nodes disagree", r.Disagreements, 4, header, func(d Disagreement) []any {
		return []any{d.Topic, or(d.Host, none), d.Scheduler, d.Nodes}
	})

	header = []string{"host", "PCI", "uncorrectable", "correctable", "deferred"}
	tabulate(p, "Errors of its cards while it ran", r.Errors, 4, header, func(e Errors) []any {
		return []any{e.Host, e.PCIAddress, e.Uncorrectable, e.Correctable, e.Deferred}
	})

	header = []string{"when", "host", "PCI", "what"}
	tabulate(p, "What happened to its cards", r.Timeline, 8, header, func(h Happening) []any {
		return []any{&h.At, h.Host, h.PCIAddress, h.Detail}
	})

	header = []string{"host", "job", "user", "granted", "used"}
	tabulate(p, "Neighbours", r.Neighbours, 4, header, func(n Neighbour) []any {
		return []any{n.Host, n.Label, n.User, n.Granted, n.Used}
	})
}

func (r *Report) layOutGaps(p *page) {
	tabulate(p, "No data", r.Gaps, 4, []string{"hosts", "from", "for", "why"}, func(g Gap) []any {
		lasted := none
		if g.StartedAt != nil && g.EndedAt != nil {
			lasted = Nanos(g.EndedAt.Sub(*g.StartedAt)).String()
		} else if g.StartedAt != nil {
			lasted = "ever since"
		}
		return []any{some(g.Hosts, 1, ","), or(g.StartedAt, none), lasted, g.Cause}
	})
}

// ranks keeps a long list of ranks from widening its table.
func (p *page) ranks(list *string, otherwise string) string {
	if stretches := strings.Split(or(list, ""), ","); len(stretches) > 3 && !p.whole {
		return strings.Join(stretches[:3], ",") + ",…"
	}
	return or(list, otherwise)
}

func (r *Report) layOutChains(p *page) {
	header := []string{"ranks", "hosts", "granted", "→ accessible", "→ ROCR", "→ HIP", "→ used", "basis"}
	shown := tabulate(p, "The chain, in KFD nodes", r.Chains, 8, header, func(c Chain) []any {
		ranks := p.ranks(c.Ranks, count(c.Processes, "process"))
		l := c.Links
		return []any{ranks, some(c.Hosts, 1, ","), l.Granted, l.Accessible, l.ROCR, l.HIP, l.Used, c.Basis}
	})

	for _, c := range shown {
		if c.HiddenBy == nil || c.hidesAnotherRanksGPU() {
			continue
		}
		who := "the process"
		if c.FirstRank != nil {
			who = fmt.Sprint("rank ", *c.FirstRank)
		}
		p.line(fmt.Sprintf("Node %s is hidden from %s: %s", cell(c.HiddenNode), who, *c.HiddenBy))
	}
}

// hidesAnotherRanksGPU is true where each rank is bound to a GPU of its own, which needs no explaining.
func (c Chain) hidesAnotherRanksGPU() bool {
	used := c.Links.Used
	return used != nil && c.HiddenNode != nil && slices.Contains(used.Nodes, *c.HiddenNode)
}

// GPUsOfNoteFirst puts the hosts that stand for a chain first, the rarest chain's before all.
func (r *Report) GPUsOfNoteFirst() []GPU {
	chains := slices.Clone(r.Chains)
	slices.SortStableFunc(chains, func(a, b Chain) int { return b.Processes - a.Processes })
	rarity := map[string]int{}
	for i, c := range chains {
		rarity[c.Hosts[0]] = i + 1
	}

	gpus := slices.Clone(r.GPUs)
	slices.SortStableFunc(gpus, func(a, b GPU) int { return rarity[b.Host] - rarity[a.Host] })
	return gpus
}

func (r *Report) layOutGPUs(p *page) {
	header := []string{"host", "KFD", "HIP", "amd-smi", "render", "PCI", "UUID", "model", "used by"}
	tabulate(p, "GPUs", r.GPUsOfNoteFirst(), 8, header, func(g GPU) []any {
		hip := cell(g.HIPIndex)
		if g.HiddenBy != nil {
			hip = none
		}
		model := strings.TrimSpace(g.Model + " " + or(g.Mode, ""))
		return []any{g.Host, g.NodeID, hip, g.SMIIndex, g.RenderNode, g.PCIAddress, g.UUID, model, g.Users()}
	})
}

// Users says in words who used the GPU.
func (g GPU) Users() string {
	var users string
	switch {
	case g.UsedByRanks != nil:
		users = "rank " + *g.UsedByRanks
	case g.Used == nil:
		users = unknown
	case *g.Used:
		users = "the job"
	default:
		users = none
	}
	if g.Granted != nil && !*g.Granted {
		users += ", not granted"
	}
	return users
}

func (r *Report) layOutCode(p *page) {
	tabulate(p, "Runtime", r.Runtimes, 4, []string{"ranks", "ROCm", "ISA", "CUs"}, func(t Runtime) []any {
		cus := cell(t.EnabledCUs) + " of " + cell(t.CUs)
		if t.MaskedBy != nil {
			cus += ", masked by " + *t.MaskedBy
		}
		return []any{p.ranks(t.Ranks, none), t.Release, t.ISA, cus}
	})

	tabulate(p, "GPU code", r.Targets, 4, []string{"binary", "on", "loads", "match"}, func(t Target) []any {
		return []any{path.Base(t.Path), t.ISA, or(t.Target, none), t.Match}
	})

	header := []string{"engine", "predicted place", "executions", "GPU time", "ran on GPUs"}
	tabulate(p, "hipDNN engines", r.Engines, 4, header, func(e Engine) []any {
		return []any{e.Name, or(e.Places, none), or(e.Executions, none), or(e.GPUTime, none), e.RanOn}
	})

	header = []string{"share", "total", "mean", "calls", "timed", "kernel"}
	tabulate(p, "Top kernels", r.Kernels, 5, header, func(k Kernel) []any {
		share, total := unknown, cell(k.Total)
		if k.Share != nil {
			share = fmt.Sprintf("%.1f%%", *k.Share*100)
		}
		if k.Estimated && k.Total != nil {
			total = "~" + total
		}
		return []any{share, total, k.Mean, k.Calls, k.Timed, k.Name}
	})

	header = []string{"runs", "time", "kernel"}
	tabulate(p, "Kernels inside its graphs", r.GraphKernels, 5, header, func(k GraphKernel) []any {
		return []any{k.Runs, unknown, k.Name}
	})
}
