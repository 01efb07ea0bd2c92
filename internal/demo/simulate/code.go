package simulate

import (
	"slices"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

// HipDNN returns the mappings of a process that has loaded hipDNN with the named plugins.
func HipDNN(plugins ...string) []string {
	mapped := append(slices.Clone(rocm), "/opt/rocm-6.4.1/lib/libhipdnn_backend.so")
	for _, plugin := range plugins {
		mapped = append(mapped, "/opt/rocm-6.4.1/lib/hipdnn_plugins/engines/"+plugin)
	}
	return mapped
}

// Built describes a file of one translation unit.
func Built(path, format string, targets ...string) schema.Binary {
	return schema.Binary{Path: path, Format: &format, Targets: append([]string{}, targets...), Units: new(int32(1))}
}

// Program describes an executable of one translation unit.
func Program(path string, targets ...string) schema.Binary {
	program := Built(path, "bundle", targets...)
	program.IsProgram = true
	return program
}

// Load reports a process's GPU code, in place of files for a collector to read.
func (h *Host) Load(id schema.ProcessID, binaries ...schema.Binary) {
	Report(h, schema.Facts, h.Epoch, schema.Binaries{ProcessID: id, Binaries: binaries})
}

// An EngineRun is what the probe counts for one hipDNN engine. Each execution launches one kernel.
type EngineRun struct {
	Engine     int64
	Kernel     string
	Executions int64
	Each       time.Duration
}

// Execute reports the engines that a process ran on one GPU.
func (h *Host) Execute(id schema.ProcessID, gpu int, runs ...EngineRun) {
	totals := schema.KernelTotals{ProcessID: id, Session: 1}
	for _, run := range runs {
		Report(h, schema.Facts, h.Epoch, schema.Kernel{Name: run.Kernel})
		Report(h, schema.Facts, h.Epoch, schema.EngineUse{
			ProcessID: id, Session: 1, EngineID: run.Engine, NodeID: h.GPUs[gpu], Executions: run.Executions,
		})
		timing := Timing{Kernel: run.Kernel, Calls: run.Executions, Timed: run.Executions, Each: run.Each}
		totals.Totals = append(totals.Totals, timing.total(&h.GPUs[gpu], &run.Engine))
	}
	Report(h, schema.Facts, h.Epoch, totals)
}

// The ids of some of hipDNN's engines.
const (
	MIOpen              int64 = 0x15B46865C717A122
	MIOpenDeterministic int64 = -0x5DA7ABE59255E21D
	ASMAttention        int64 = 0x416BD1881C4A0CA4
	HipBLASLt           int64 = 0x79AEB17432D4A22B
)
