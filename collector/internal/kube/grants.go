package kube

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"
)

// Grants returns the ids of the AMD devices of each pod that the kubelet knows, from
// its device plugins and its DRA claims. A pod that has none has an empty list.
func Grants(ctx context.Context, socket string) (map[Name][]string, error) {
	conn, err := grpc.NewClient("unix:"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	answer, err := podresources.NewPodResourcesListerClient(conn).List(ctx, &podresources.ListPodResourcesRequest{})
	if err != nil {
		return nil, fmt.Errorf("ask the kubelet at %s: %w", socket, err)
	}

	grants := map[Name][]string{}
	for _, pod := range answer.GetPodResources() {
		ids := []string{}
		for _, container := range pod.GetContainers() {
			for _, devices := range container.GetDevices() {
				// AMD's network operator shares the prefix.
				name := devices.GetResourceName()
				if strings.HasPrefix(name, "amd.com/") && !strings.HasSuffix(name, "nic") {
					ids = append(ids, devices.GetDeviceIds()...)
				}
			}
			for _, claim := range container.GetDynamicResources() {
				for _, resource := range claim.GetClaimResources() {
					if resource.GetDriverName() == "gpu.amd.com" {
						ids = append(ids, resource.GetDeviceName())
					}
				}
			}
		}
		grants[Name{Namespace: pod.GetNamespace(), Pod: pod.GetName()}] = ids
	}
	return grants, nil
}
