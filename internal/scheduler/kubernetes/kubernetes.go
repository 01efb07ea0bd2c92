// Package kubernetes follows a cluster's pods and nodes. It needs only get, list and watch.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	resource "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	apischema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/gpuledger/gpuledger/internal/scheduler"
	"github.com/gpuledger/gpuledger/internal/text/amdname"
	"github.com/gpuledger/gpuledger/schema"
)

// A Source keeps one watch open on each kind of object. A poll reads what those have brought.
type Source struct {
	life         context.Context // of the watches
	timeout      time.Duration
	core, claims *rest.RESTClient

	podStore, nodeStore, claimStore cache.SharedIndexInformer
	claimed                         map[string]int32 // the GPUs of each pod's claims, at the last poll

	mu      sync.Mutex
	ends    map[types.UID]*schema.Accounting // as each was first seen once it had ended
	deleted []deletion                       // since the last listing that was kept
	failure error                            // of a watch, since the last poll
}

// NewSource finds the cluster as kubectl does, or else takes the one that it runs in. Its watches end with ctx.
func NewSource(ctx context.Context, kubeconfig string, timeout time.Duration) (*Source, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is known: give --kubeconfig, or run this in a pod with a service account")
	}
	if err != nil {
		return nil, fmt.Errorf("find the cluster: %w", err)
	}
	klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // each poll reports what fails

	s := &Source{life: ctx, timeout: timeout, ends: map[types.UID]*schema.Accounting{}}
	var coreErr, claimsErr error
	s.core, coreErr = newClient(*config, "/api", core.SchemeGroupVersion, core.AddToScheme)
	s.claims, claimsErr = newClient(*config, "/apis", resource.SchemeGroupVersion, resource.AddToScheme)
	return s, errors.Join(coreErr, claimsErr)
}

// newClient knows one group of the API. The whole client set would double the size of the program.
func newClient(config rest.Config, path string, group apischema.GroupVersion, add func(*runtime.Scheme) error) (
	*rest.RESTClient, error,
) {
	scheme := runtime.NewScheme()
	if err := add(scheme); err != nil {
		return nil, err
	}
	config.APIPath, config.GroupVersion, config.UserAgent = path, &group, "gpuledger"
	config.ContentType = runtime.ContentTypeProtobuf
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientFor(&config)
}

// Poll implements scheduler.Source.
func (s *Source) Poll(ctx context.Context) (scheduler.Listing, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()

	// A watch says nothing of a server that has gone, so each poll asks it something small.
	if err := tryToList(ctx, s.core, "pods"); err != nil {
		return scheduler.Listing{}, err
	}
	problem := s.startWatches(ctx)
	synced := []cache.InformerSynced{s.podStore.HasSynced, s.nodeStore.HasSynced}
	if s.claimStore != nil {
		synced = append(synced, s.claimStore.HasSynced)
	}
	isSynced := cache.WaitForCacheSync(ctx.Done(), synced...)

	s.mu.Lock()
	failure, deleted := s.failure, slices.Clone(s.deleted)
	s.failure = nil
	s.mu.Unlock()
	if failure != nil {
		return scheduler.Listing{}, failure
	}
	if !isSynced {
		return scheduler.Listing{}, fmt.Errorf("the API server has not listed all pods and nodes within %s", s.timeout)
	}

	listing := s.list(deleted)
	listing.Problem = problem
	return listing, nil
}

func tryToList(ctx context.Context, client *rest.RESTClient, kind string) error {
	if err := client.Get().Resource(kind).Param("limit", "1").Do(ctx).Error(); err != nil {
		return fmt.Errorf("list %s: %w", kind, err)
	}
	return nil
}

// startWatches starts those that do not run yet. A cluster may have no claims, or keep them from the watcher.
func (s *Source) startWatches(ctx context.Context) error {
	if s.podStore == nil {
		s.podStore = s.watch(s.core, "pods", &core.Pod{}, s.reducePodOnce, s.notePodDeleted)
		s.nodeStore = s.watch(s.core, "nodes", &core.Node{}, reduceNode, nil)
	}
	if s.claimStore != nil {
		return nil
	}

	err := tryToList(ctx, s.claims, "resourceclaims")
	if err == nil {
		s.claimStore = s.watch(s.claims, "resourceclaims", &resource.ResourceClaim{}, reduceClaim, nil)
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (s *Source) watch(
	client *rest.RESTClient, kind string, example runtime.Object, reduce cache.TransformFunc, onDelete func(any),
) cache.SharedIndexInformer {
	all := cache.NewListWatchFromClient(client, kind, core.NamespaceAll, fields.Everything())
	informer := cache.NewSharedIndexInformer(all, example, 0, nil)

	// These fail only once an informer runs.
	_ = informer.SetTransform(reduce)
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: onDelete})
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			return // it lists again, as a matter of course
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.failure = fmt.Errorf("watch %s: %w", kind, err)
	})
	go informer.RunWithContext(s.life)
	return informer
}

func (s *Source) list(deleted []deletion) (listing scheduler.Listing) {
	for _, object := range s.nodeStore.GetStore().List() {
		listing.Nodes = append(listing.Nodes, object.(*node).offer)
	}

	claimed := map[string]int32{}
	for _, object := range s.podStore.GetStore().List() {
		if job := s.withClaims(object.(*pod), claimed); job != nil {
			listing.Jobs = append(listing.Jobs, job)
		}
	}
	for _, d := range deleted {
		if job := s.withClaims(d.pod, claimed); job != nil {
			listing.Past = append(listing.Past, endedByDeletion(*job, d.at))
		}
	}

	s.claimed = claimed

	listing.Kept = func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.deleted = slices.Delete(s.deleted, 0, len(deleted))
		return nil
	}
	return listing
}

// countGPUs also gives their type, where the resource's name has one, as amd.com/cpx_nps4 does.
func countGPUs(resources core.ResourceList) (gpus int32, kind *string) {
	for name, amount := range resources {
		if !amdname.IsGPUResource(string(name)) || amount.IsZero() {
			continue
		}
		kind = nil
		if suffix := strings.TrimPrefix(string(name), "amd.com/"); gpus == 0 && suffix != "gpu" {
			kind = &suffix
		}
		gpus += int32(min(amount.Value(), 1<<20))
	}
	return gpus, kind
}
