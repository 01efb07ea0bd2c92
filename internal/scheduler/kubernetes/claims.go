package kubernetes

import (
	"strings"

	core "k8s.io/api/core/v1"
	resource "k8s.io/api/resource/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gpuledger/gpuledger/internal/text/amdname"
	"github.com/gpuledger/gpuledger/schema"
)

// A claim is all that is kept of a ResourceClaim.
type claim struct {
	meta.ObjectMeta
	gpus int32
}

// reduceClaim counts what a claim was given, or else what it asks for.
func reduceClaim(object any) (any, error) {
	whole, isWhole := object.(*resource.ResourceClaim)
	if !isWhole {
		return object, nil
	}

	c := &claim{ObjectMeta: identity(whole.ObjectMeta)}
	if allocation := whole.Status.Allocation; allocation != nil {
		for _, device := range allocation.Devices.Results {
			if device.Driver == amdname.DRADriver {
				c.gpus++
			}
		}
		return c, nil
	}
	for _, request := range whole.Spec.Devices.Requests {
		if exact := request.Exactly; exact != nil && strings.HasSuffix(exact.DeviceClassName, amdname.DRADriver) {
			c.gpus += int32(min(max(exact.Count, 1), 1<<20))
		}
	}
	return c, nil
}

func claimsOf(p *core.Pod) (names []string) {
	for _, named := range p.Spec.ResourceClaims {
		if named.ResourceClaimName != nil {
			names = append(names, *named.ResourceClaimName)
		}
	}
	for _, made := range p.Status.ResourceClaimStatuses {
		if made.ResourceClaimName != nil {
			names = append(names, *made.ResourceClaimName)
		}
	}
	return names
}

// withClaims returns a pod's record with the GPUs of its claims, or nil if it has no GPUs at all.
// A claim goes when its pod ends, so each pod's count is remembered until the next poll.
func (s *Source) withClaims(p *pod, counts map[string]int32) *schema.Accounting {
	if p.record == nil {
		return nil
	}

	var claimed int32
	for _, name := range p.claims {
		if s.claimStore == nil {
			break
		}
		if object, found, _ := s.claimStore.GetStore().GetByKey(p.Namespace + "/" + name); found {
			claimed += object.(*claim).gpus
		}
	}
	if claimed == 0 || p.record.EndedAt != nil {
		claimed = max(claimed, s.claimed[p.record.JobID])
	}
	if claimed == 0 {
		if p.record.AskedGPUs == nil {
			return nil
		}
		return p.record
	}
	counts[p.record.JobID] = claimed

	job := *p.record
	if job.AskedGPUs != nil {
		claimed += *job.AskedGPUs
	}
	job.AskedGPUs = &claimed
	if job.Placement != nil {
		job.GPUCount = &claimed
	}
	return &job
}
