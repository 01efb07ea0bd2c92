// Package amdname has the names by which the kernel and Kubernetes know AMD's GPUs.
package amdname

import (
	"fmt"
	"strings"
)

// DRADriver is the name of AMD's driver for dynamic resource allocation, and of the device class that it installs.
const DRADriver = "gpu.amd.com"

// IsGPUResource knows the device plugin's resources, whose prefix AMD's network operator shares.
func IsGPUResource(name string) bool {
	return strings.HasPrefix(name, "amd.com/") && !strings.HasSuffix(name, "nic")
}

// PCIAddress spells KFD's domain and location_id as sysfs does.
func PCIAddress(domain, location uint32) string {
	return fmt.Sprintf("%04x:%02x:%02x.%d", domain, location>>8, location>>3&31, location&7)
}
