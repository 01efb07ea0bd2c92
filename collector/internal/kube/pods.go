// Package kube finds pods on a node and asks the kubelet which GPUs it gave them.
package kube

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gpuledger/gpuledger/collector/internal/sysfile"
)

var (
	podPattern       = regexp.MustCompile(`kubepods.*pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12})`)
	containerPattern = regexp.MustCompile(`[/-]([0-9a-f]{64})(?:\.scope|/|$)`)
)

// Locate reads a process's cgroup paths. A container outside Kubernetes has no pod.
func Locate(cgroups []string) (podUID, containerID string) {
	for _, path := range cgroups {
		// Users can name the cgroups under their own systemd instance as they like.
		above, _, _ := strings.Cut(path, "kubepods")
		if match := podPattern.FindStringSubmatch(path); match != nil && !strings.Contains(above, "/user.slice/") {
			podUID = strings.ReplaceAll(match[1], "_", "-") // the systemd driver turns dashes into underscores
		}
		if match := containerPattern.FindStringSubmatch(path); match != nil {
			containerID = match[1]
		}
	}
	return podUID, containerID
}

// A Name is how people, and the kubelet's pod-resources API, know a pod.
type Name struct{ Namespace, Pod string }

// Names maps pods' UIDs to their names. The kubelet keeps both in the names of its log
// directories, which spares a credential for the API server.
func Names(root string) map[string]Name {
	names := map[string]Name{}
	dirs, _ := sysfile.Names(filepath.Join(root, "var/log/pods")) // most hosts have no kubelet
	for _, dir := range dirs {
		if parts := strings.Split(dir, "_"); len(parts) == 3 {
			names[parts[2]] = Name{Namespace: parts[0], Pod: parts[1]}
		}
	}
	return names
}

// ContainerNames maps containers' ids to their names, from the names of their logs.
func ContainerNames(root string) map[string]string {
	names := map[string]string{}
	logs, _ := sysfile.Names(filepath.Join(root, "var/log/containers"))
	for _, log := range logs {
		nameAndID := strings.TrimSuffix(log[strings.LastIndexByte(log, '_')+1:], ".log")
		if dash := strings.LastIndexByte(nameAndID, '-'); dash > 0 {
			names[nameAndID[dash+1:]] = nameAndID[:dash]
		}
	}
	return names
}

// ContainerDirs lists the cgroups of a pod's own containers. The one that only holds the pod's namespaces, with its
// pause process, has no log, and so no name. With no names at all, it cannot be told apart.
func ContainerDirs(podDir string, names map[string]string) (dirs []string) {
	if len(names) == 0 {
		return []string{podDir}
	}
	entries, _ := sysfile.Names(podDir) // the pod may have just gone
	for _, entry := range entries {
		if match := containerPattern.FindStringSubmatch("/" + entry); match != nil && names[match[1]] != "" {
			dirs = append(dirs, filepath.Join(podDir, entry))
		}
	}
	return dirs
}

// PodDirs maps pods' UIDs to their cgroups, under v2 or v1 and either driver.
func PodDirs(root string) map[string]string {
	dirs := map[string]string{}
	patterns := []string{"kubepods*/*pod*", "kubepods*/*/*pod*", "devices/kubepods*/*pod*", "devices/kubepods*/*/*pod*"}
	for _, pattern := range patterns {
		for _, dir := range sysfile.Glob(root, "sys/fs/cgroup/"+pattern) {
			if uid, _ := Locate([]string{dir}); uid != "" && dirs[uid] == "" {
				dirs[uid] = dir
			}
		}
	}
	return dirs
}
