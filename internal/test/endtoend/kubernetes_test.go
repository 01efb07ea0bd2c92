package endtoend

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

func decodeManifest[T any](s shell, name string) (manifest T) {
	s.Helper()
	s.must(yaml.UnmarshalStrict([]byte(s.read(s.repository("deploy/kubernetes/"+name))), &manifest))
	return manifest
}

// volumeOf fails the test if the pod has none for the mount.
func volumeOf(s shell, pod core.PodSpec, mount core.VolumeMount) core.Volume {
	s.Helper()
	i := slices.IndexFunc(pod.Volumes, func(volume core.Volume) bool { return volume.Name == mount.Name })
	if i < 0 {
		s.Fatalf("there is no volume %s", mount.Name)
	}
	return pod.Volumes[i]
}

func TestAProbedPodMountsWhatTheDaemonSetProvides(t *testing.T) {
	s := newShell(t)
	set := decodeManifest[apps.DaemonSet](s, "collector.yaml").Spec.Template.Spec
	pod := decodeManifest[core.Pod](s, "probed-pod.yaml").Spec
	provided := map[string]bool{}
	for _, container := range append(set.InitContainers, set.Containers...) {
		for _, mount := range container.VolumeMounts {
			if volume := volumeOf(s, set, mount); volume.HostPath != nil && !mount.ReadOnly {
				provided[volume.HostPath.Path] = true
			}
		}
	}
	for _, mount := range pod.Containers[0].VolumeMounts {
		if path := volumeOf(s, pod, mount).HostPath.Path; !provided[path] {
			t.Errorf("nothing fills %s", path)
		}
	}
}

func (s shell) renderChart(args ...string) string {
	helm := []string{testenv.Program(s, "helm"), "template", s.repository("deploy/helm/gpuledger"), "--set=ca=unused"}
	return s.run(append(helm, args...)...)
}

func TestThePlainManifestsAreTheCharts(t *testing.T) {
	s := newShell(t)
	testenv.Program(t, "helm")
	for _, name := range []string{"collector", "watcher"} {
		if s.run(s.repository("scripts/manifest"), name) != s.read(s.repository("deploy/kubernetes/"+name+".yaml")) {
			t.Errorf("deploy/kubernetes/%s.yaml is stale: run `make manifests`", name)
		}
	}
}

// The Prometheus operator is not installed, so its objects are only read.
func TestTheChartsMonitorsCarryTheAlertRules(t *testing.T) {
	s := newShell(t)
	rendered := s.renderChart("--set", "monitors.enabled=true", "--show-only", "templates/monitors.yaml")
	var got, want []any
	for document := range strings.SplitSeq(rendered, "\n---\n") {
		var object struct {
			Kind string
			Spec any
		}
		s.must(yaml.Unmarshal([]byte(document), &object))
		if object.Kind == "PrometheusRule" {
			got = append(got, object.Spec)
		}
	}
	for _, name := range []string{"alerts.yml", "findings.yml"} {
		var rules any
		s.must(yaml.Unmarshal([]byte(s.read(s.repository("deploy/prometheus/"+name))), &rules))
		want = append(want, rules)
	}
	if !reflect.DeepEqual(got, want) || !strings.Contains(rendered, "kind: PodMonitor") {
		t.Errorf("the monitors are:\n%s", rendered)
	}
}
