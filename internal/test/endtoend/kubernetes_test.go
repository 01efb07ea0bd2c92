package endtoend

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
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

// runDaemonSet does the kubelet's part for one simulated node, kube1 of cluster pods,
// and has the site's broker let it in.
func runDaemonSet(s site, broker *daemon) {
	const node = "kube1"
	s.run("gpuledger", "credentials", "credentials", s.write("kube-nodes", node), "--cluster", "pods")
	s.give("nats", s.path("credentials/authorization.conf"), "/etc/gpuledger/authorization.conf")
	broker.reload()

	pod := decodeManifest[apps.DaemonSet](s.shell, "collector.yaml").Spec.Template.Spec
	container := pod.Containers[0]
	expand := strings.NewReplacer("$(NODE)", node).Replace
	for _, mount := range container.VolumeMounts {
		switch volume := volumeOf(s.shell, pod, mount); {
		case volume.Secret != nil:
			s.give("pod", s.path(filepath.Join("credentials/nodes/pods", expand(mount.SubPathExpr))), mount.MountPath)
		case volume.ConfigMap != nil:
			s.give("pod", s.path(filepath.Join("credentials", mount.SubPath)), mount.MountPath)
		}
	}
	configMap := map[string]string{"nats-url": "tls://nats:4222", "cluster": "pods"}
	var env []string
	for _, variable := range container.Env {
		if from := variable.ValueFrom.ConfigMapKeyRef; from != nil {
			env = append(env, variable.Name+"="+configMap[from.Key])
		}
	}
	s.node("pod/host")
	delete(s.ports, "9871") // a pod has ports of its own
	argv := strings.Fields(expand(strings.Join(append(container.Command, container.Args...), " ")))
	s.service("pod", env).start(s.move("pod", argv...)...)
}
