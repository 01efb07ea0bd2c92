package simulate

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

// Metrics is what a card's gpu_metrics says. The counts are those since the driver was loaded.
type Metrics struct {
	Celsius, Watts, Busy, MHz, Lanes int
	Joules                           int
	Cycles, ByPower, ByHeat          int
	LinksDown                        int   // of its seven
	PartitionBusy                    []int // one for each partition
}

// SetMetrics writes gpu_metrics, in version 1.8, into a card's directory.
func (h *Host) SetMetrics(cardDir string, m Metrics) {
	const size, partitions, partitionSize = 3872, 344, 440
	file := slices.Repeat([]byte{0xff}, size)
	put := func(offset, width, value int) {
		copy(file[offset:], binary.LittleEndian.AppendUint64(nil, uint64(value))[:width])
	}

	put(0, 4, size|1<<16|8<<24)
	put(4, 2, m.Celsius)
	put(6, 2, m.Celsius-10)
	put(10, 2, m.Watts)
	put(12, 2, m.Busy)
	put(24, 8, m.Joules<<16)
	for i, count := range []int{m.Cycles, 0, m.ByPower, m.ByHeat, 0, 0} {
		put(40+4*i, 4, count)
	}
	put(68, 2, m.Lanes)
	for link := range 7 {
		put(136+8*link, 8, m.Joules) // kilobytes read
		put(264+2*link, 2, min(max(link+1-m.LinksDown, 0), 1))
	}
	for die := range 8 {
		put(296+2*die, 2, m.MHz)
	}
	put(338, 2, len(m.PartitionBusy))
	for i, percent := range m.PartitionBusy {
		put(partitions+i*partitionSize, 4, percent)
	}
	h.Write(cardDir+"/gpu_metrics", "%s", file)
}

// A Throttle holds a card back for a time, while it is busy.
type Throttle struct {
	Card                 int
	From, To             time.Time
	ByHeat, ByPower, MHz int16
}

const fullMHz = 2100

// addSensors gives a window of samples, 10 s apart, what gpu_metrics would have told.
func (r *replay) addSensors(window *schema.Samples, times []time.Time) {
	for card, load := range window.Cards {
		var s schema.SensorSeries
		for i, at := range times {
			busy := load.BusyPercent[i]
			held := Throttle{MHz: fullMHz}
			for _, t := range r.Throttles {
				if t.Card == card && busy > 0 && !at.Before(t.From) && !at.After(t.To) {
					held = t
				}
			}
			if busy == 0 {
				held.MHz = 132
			}

			waver := int16(hash(r.Name, card, at.Unix()) >> 8 % 4)
			s.HotspotCelsius = append(s.HotspotCelsius, 40+busy*35/100+held.ByHeat*25/100+waver)
			s.ClockMHz = append(s.ClockMHz, held.MHz-waver)
			s.Joules = append(s.Joules, 10*int32(load.PowerWatts[i]))
			s.ByChipHeat, s.ByPower = append(s.ByChipHeat, held.ByHeat), append(s.ByPower, held.ByPower)
			s.PartitionBusy = append(s.PartitionBusy, r.partitionsBusy(card, at)...)
		}
		window.Sensors = append(window.Sensors, s)
	}
}

func (r *replay) partitionsBusy(card int, at time.Time) []int16 {
	if r.Model.Partitions == 1 {
		return nil
	}
	percents := make([]int16, r.Model.Partitions)
	for _, job := range r.Jobs {
		for _, gpu := range job.Uses {
			if gpu/len(percents) == card && at.After(job.From) && at.Before(job.To) {
				percents[gpu%len(percents)] = job.busyAt(at)
			}
		}
	}
	return percents
}

const kernelLog = "dev/kmsg"

// Log adds the driver's lines on a card to the kernel's log.
func (h *Host) Log(at time.Time, card int, lines ...string) {
	for _, line := range lines {
		h.LogRecord(3, at, fmt.Sprintf("amdgpu 0000:%02x:00.0: amdgpu: %s", pciBus(card), line))
	}
}

// LogRecord adds any record. A priority of 8 or more is a program's.
func (h *Host) LogRecord(priority int, at time.Time, text string) {
	h.Logged++
	file, err := os.OpenFile(filepath.Join(h.Root, kernelLog), os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, err = fmt.Fprintf(file, "%d,%d,%d,-;%s\n", priority, h.Logged, h.Uptime(at).Microseconds(), text)
		h.keepError(file.Close())
	}
	h.keepError(err)
}

// PageFault is what the driver logs for one.
func PageFault(pid int32) []string {
	return []string{
		"[gfxhub0] no-retry page fault (src_id:0 ring:24 vmid:3 pasid:32770)",
		fmt.Sprintf(" for process python3 pid %d thread python3 pid %[1]d)", pid),
		"  in page starting at address 0x00007f3a1c200000 from IH client 0x1b (UTCL2)",
	}
}

// LogReset has the driver log a reset that takes six seconds.
func (h *Host) LogReset(at time.Time, card int) {
	h.Log(at, card, "GPU reset begin!")
	h.Log(at.Add(6*time.Second), card, "GPU reset(1) succeeded!")
}
