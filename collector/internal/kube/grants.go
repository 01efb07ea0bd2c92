package kube

import (
	"context"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/gpuledger/gpuledger/internal/text/amdname"
)

// A Grant is what the kubelet lists for a pod.
type Grant struct {
	Devices []Device // those of AMD's device plugin and DRA driver
	// Containers leaves out the ordinary init containers, and so does Devices.
	Containers []string
}

// A Device has CDI names only if it comes from a claim.
type Device struct {
	ID       string
	CDINames []string
}

// Grants returns what the kubelet lists for each pod that it knows.
func Grants(ctx context.Context, socket string) (map[Name]Grant, error) {
	conn, err := grpc.NewClient("unix:"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	answer, err := podresources.NewPodResourcesListerClient(conn).List(ctx, &podresources.ListPodResourcesRequest{})
	if err != nil {
		return nil, fmt.Errorf("ask the kubelet at %s: %w", socket, err)
	}

	grants := map[Name]Grant{}
	for _, pod := range answer.GetPodResources() {
		var grant Grant
		for _, container := range pod.GetContainers() {
			grant.Containers = append(grant.Containers, container.GetName())
			grant.Devices = append(grant.Devices, devicesOf(container)...)
		}
		grants[Name{Namespace: pod.GetNamespace(), Pod: pod.GetName()}] = grant
	}
	return grants, nil
}

func devicesOf(container *podresources.ContainerResources) (devices []Device) {
	for _, resource := range container.GetDevices() {
		if amdname.IsGPUResource(resource.GetResourceName()) {
			for _, id := range resource.GetDeviceIds() {
				devices = append(devices, Device{ID: id})
			}
		}
	}

	for _, claim := range container.GetDynamicResources() {
		for _, resource := range claim.GetClaimResources() {
			if resource.GetDriverName() != amdname.DRADriver {
				continue
			}
			device := Device{ID: resource.GetDeviceName()}
			for _, cdi := range resource.GetCdiDevices() {
				device.CDINames = append(device.CDINames, cdi.GetName())
			}
			devices = append(devices, device)
		}
	}
	return devices
}
