package kubernetes

import (
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gpuledger/gpuledger/internal/text/amdname"
	"github.com/gpuledger/gpuledger/schema"
)

// A node is all that is kept of one.
type node struct {
	meta.ObjectMeta
	offer *schema.Offer
}

func reduceNode(object any) (any, error) {
	whole, isWhole := object.(*core.Node)
	if !isWhole {
		return object, nil
	}
	offer := &schema.Offer{Node: whole.Name, Flags: []string{}}

	// With no such resource, the node's GPUs may be offered through claims.
	for name := range whole.Status.Capacity {
		if amdname.IsGPUResource(string(name)) {
			gpus, kind := countGPUs(whole.Status.Allocatable)
			offer.GPUs, offer.GPUType = &gpus, kind
		}
	}

	if whole.Spec.Unschedulable {
		offer.Flags = append(offer.Flags, "CORDONED")
	}
	for _, c := range whole.Status.Conditions {
		if c.Type == core.NodeReady && c.Status != core.ConditionTrue {
			offer.Flags = append(offer.Flags, "NOT_READY")
			offer.Reason, offer.Since = known(sentence(c.Reason, c.Message)), known(c.LastTransitionTime.UTC())
		}
	}
	return &node{ObjectMeta: identity(whole.ObjectMeta), offer: offer}, nil
}
