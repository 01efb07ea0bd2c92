package kubernetes

import (
	"cmp"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gpuledger/gpuledger/schema"
)

// A deletion is a pod's last state.
type deletion struct {
	pod *pod
	at  time.Time
}

// reducePodOnce keeps a pod's end as it was first seen. Once a deleted pod has stopped, the API server moves its
// time of deletion on, and it then looks as if it had failed by itself.
func (s *Source) reducePodOnce(object any) (any, error) {
	whole, isWhole := object.(*core.Pod)
	if !isWhole {
		return object, nil
	}

	p := reducePod(whole)
	if p.record != nil && p.record.EndedAt != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		p.record = cmp.Or(s.ends[p.UID], p.record)
		s.ends[p.UID] = p.record
	}
	return p, nil
}

// notePodDeleted is not told how a pod ended if it went while the watch was broken. Such a pod is only missed.
func (s *Source) notePodDeleted(object any) {
	missed, wasMissed := object.(cache.DeletedFinalStateUnknown)
	if wasMissed {
		object = missed.Obj
	}
	p, isPod := object.(*pod)
	if !isPod || p.record == nil {
		return
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.ends, p.UID)
	if !wasMissed {
		s.deleted = append(s.deleted, deletion{p, time.Now()})
	}
}

// endedByDeletion closes the record of a pod that went before it had ended.
func endedByDeletion(job schema.Accounting, at time.Time) *schema.Accounting {
	if job.EndedAt == nil {
		job.State, job.Reason, job.EndedAt = new("CANCELLED"), new("Deleted"), new(at.UTC().Truncate(time.Second))
	}
	return &job
}
