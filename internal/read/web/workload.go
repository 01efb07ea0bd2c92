package web

import (
	"net/url"

	"github.com/gpuledger/gpuledger/internal/read/report"
)

// maxPods bounds the rows of a workload's page.
const maxPods = 256

type workloadPage struct {
	*report.Workload
	Jobs []jobRow
}

func showWorkload(db *reading, workload *report.Workload, f *frame) workloadPage {
	f.template = "workload"
	f.Title = workload.Kind + " " + workload.Name

	var keys []string
	for _, pod := range workload.Pods[:min(len(workload.Pods), maxPods)] {
		keys = append(keys, pod.Job.Key)
	}
	return workloadPage{workload, describeJobs(db, keys)}
}

func workloadPath(w *report.Workload) string {
	return "/jobs/" + url.PathEscape(w.FullName()) + "?cluster=" + url.QueryEscape(w.Cluster)
}

// WorkloadPath is the page of the workload that the job is a pod of.
func (p jobPage) WorkloadPath() string {
	return workloadPath(&report.Workload{
		Cluster: p.Job.Cluster, Namespace: *p.Job.Account, Kind: *p.Request.WorkloadKind, Name: *p.Request.Workload,
	})
}
