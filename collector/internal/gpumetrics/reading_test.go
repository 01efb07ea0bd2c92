package gpumetrics

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// These list each version's fields in the header's order, as NAME:BYTES or NAME:BYTESxCOUNT. A compiler's rules then
// give the offsets, apart from those that the parser has. A field that is not read has no name.
const (
	start   = "hotspot:2 memory:2 :2 watts:2 busy:2 controller:2 "
	counted = "energy:8 :8 cycles:4 prochot:4 power:4 chip:4 regulator:4 hbm:4 "
	pcie    = ":4 lanes:2 :2x3 :4x2 :8x3 replays:8 :8 "
	xgmi    = "read:8x8 written:8x8 "
	clocks  = ":8 clock:2x8 :2x12 uclk:2 "
)

func blocks(rest string) (fields string) {
	for i := range 8 {
		fields += fmt.Sprintf(":8x0 part%d:4x8 %s ", i, rest)
	}
	return "partitions:2 " + fields + ":4"
}

var versions = map[byte]string{
	3: ":2 hotspot:2 memory:2 :2x3 busy:2 controller:2 :2 watts:2 energy:8 :8 :2x7 clock:2 :2 uclk:2 :2x4 :4 :2 " +
		"lanes:2 :2x2 :4x2 :2x4 :8 :2x4 bits:8",
	4: start + ":2x4 energy:8 :8 :4 " + pcie + xgmi + clocks + ":2",
	5: start + ":2x36 energy:8 :8 :4 " + pcie + ":4x2 " + xgmi + clocks + ":2",
	6: start + counted + pcie + ":4x2 " + xgmi + clocks + blocks(":2x36 :8x8"),
	7: start + ":8 " + counted + pcie + ":4x2 " + xgmi + "state:2x8 :2 " + clocks + blocks(":2x36 :8x16"),
	8: start + ":8 " + counted + pcie + ":4x2 " + xgmi + "state:2x8 :2 " + clocks + blocks(":2x44 :8x40"),
}

type figures map[string][]uint64

func appendValues(file []byte, width, count int, values []uint64) []byte {
	for i := range count {
		value := ^uint64(0)
		if i < len(values) {
			value = values[i]
		}
		file = append(file, binary.LittleEndian.AppendUint64(nil, value)[:width]...)
	}
	return file
}

func withHeader(file []byte, minor byte) []byte {
	binary.LittleEndian.PutUint16(file, uint16(len(file)))
	file[2], file[3] = 1, minor
	return file
}

func fixed(minor byte, fields string, f figures) []byte {
	file := make([]byte, 4)
	for field := range strings.FieldsSeq(fields + " :8x0") {
		name, shape, _ := strings.Cut(field, ":")
		width, count := 0, 1
		_, _ = fmt.Sscanf(shape, "%dx%d", &width, &count)
		file = append(file, make([]byte, -len(file)&(width-1))...)
		file = appendValues(file, width, count, f[name])
	}
	return withHeader(file, minor)
}

var ids = map[string]uint64{
	"hotspot": 0, "memory": 1, "watts": 3, "busy": 4, "controller": 5, "energy": 7, "cycles": 9, "prochot": 10,
	"power": 11, "chip": 12, "regulator": 13, "hbm": 14, "lanes": 16, "replays": 25, "read": 29, "written": 30,
	"state": 31, "clock": 33, "uclk": 37, "part0": 40, "part1": 1000,
}

// described gives each figure the narrowest type that holds it.
func described(minor byte, f figures) []byte {
	file := make([]byte, 8)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		id, hasID := ids[name]
		if !hasID {
			continue
		}
		kind := uint64(0)
		for kind < 6 && slices.Max(f[name]) >= 1<<(8<<(kind/2))-1 {
			kind += 2
		}
		file = binary.LittleEndian.AppendUint64(file, 2<<24|kind<<20|id<<10|uint64(len(f[name])))
		file = appendValues(file, 1<<(kind/2), len(f[name]), f[name])
		file[4]++
	}
	return withHeader(file, minor)
}

func fileOf(minor byte, f figures) []byte {
	if minor == 9 {
		return described(minor, f)
	}
	return fixed(minor, versions[minor], f)
}

// after has the figures of a card that has run so many intervals of 10 s.
func after(n uint64) figures {
	return figures{
		"hotspot": {85}, "memory": {61}, "watts": {700}, "busy": {93}, "controller": {40}, "lanes": {16},
		"clock": {1900, 2100}, "uclk": {1300}, "energy": {n * 7000 << 16}, "bits": {1<<1 | 1<<34},
		"cycles": {n * 10_000}, "prochot": {n * 100}, "power": {n * 5000}, "chip": {n * 300}, "regulator": {n * 400},
		"hbm": {n * 600}, "replays": {n * 2}, "read": {n * 10, n * 20}, "written": {n * 5}, "state": {1, 0, 1, 2},
		"partitions": {2}, "part0": {100, 80}, "part1": {0, 0},
	}
}

func show(r *Reading) string {
	if r == nil {
		return "nothing"
	}
	return fmt.Sprint(r.HotspotCelsius, r.MemoryCelsius, r.Watts, r.BusyPercent, r.MemoryBusyPercent, r.ClockMHz,
		r.MemoryClockMHz, r.PCIeLanes, r.LinksUp, r.LinksDown, r.PartitionBusy)
}

func TestEachVersion(t *testing.T) {
	const common, counts = "85 61 700 93 40 2000 1300 16 ", " {7000 [1 50 3 4 6] 2 30 5}"
	for minor, want := range map[byte]string{
		3: "85 61 700 93 40 1900 1300 16 -1 -1 [] {7000 [0 100 0 0 100] -1 -1 -1}",
		4: common + "-1 -1 [] {7000 [-1 -1 -1 -1 -1] 2 30 5}",
		5: common + "-1 -1 [] {7000 [-1 -1 -1 -1 -1] 2 30 5}",
		6: common + "-1 -1 [90 0]" + counts,
		7: common + "2 1 [90 0]" + counts,
		8: common + "2 1 [90 0]" + counts,
		9: common + "2 1 []" + counts,
	} {
		first, second := Parse(fileOf(minor, after(3))), Parse(fileOf(minor, after(4)))
		if second == nil {
			t.Errorf("1.%d is refused at %d bytes", minor, len(fileOf(minor, after(4))))
		} else if got := fmt.Sprint(show(second), " ", second.Since(first, 10*time.Second)); got != want {
			t.Errorf("1.%d\n got: %s\nwant: %s", minor, got, want)
		}
	}
}

func TestAFieldOfAllOnesIsUnknown(t *testing.T) {
	for minor := range versions {
		r := Parse(fileOf(minor, nil))
		got := fmt.Sprint(show(r), r.Since(r, time.Second))
		if strings.Trim(strings.ReplaceAll(got, "-1", ""), " []{}") != "" {
			t.Errorf("1.%d: %s", minor, got)
		}
	}
}

func TestWhatIsNotReadAtAll(t *testing.T) {
	changed := func(minor byte, offset int, value byte) []byte {
		file := fileOf(minor, after(1))
		file[offset] = value
		return file
	}
	for name, file := range map[string][]byte{
		"empty": nil, "cut short": fileOf(8, after(1))[:3000], "another size": changed(5, 0, 0x60),
		"a newer version": changed(8, 3, 10), "an older one": changed(3, 3, 2), "a laptop's": changed(3, 2, 2),
		"too many entries": changed(9, 4, 99), "an unknown type": changed(9, 10, 0x80),
		"descriptors of 32 bits": changed(9, 12, 1),
	} {
		if r := Parse(file); r != nil {
			t.Errorf("%s: %s", name, show(r))
		}
	}
}

func TestACounterThatBeginsAgainLosesOneInterval(t *testing.T) {
	var got []string
	var before *Reading
	for _, n := range []uint64{400_000, 400_001, 1, 2, 2, 90} {
		r := Parse(fileOf(8, after(n)))
		i := r.Since(before, 10*time.Second)
		got, before = append(got, fmt.Sprint(i.Joules, i.ThrottledPercent[Power])), r
	}
	// The last two are a counter at rest, and a leap that no card could draw.
	if want := "[-1 -1 7000 50 -1 -1 7000 50 -1 -1 -1 50]"; fmt.Sprint(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAPartitionsFile(t *testing.T) {
	f := figures{"part0": {70, 30}}
	files := map[string][]byte{"1.0": fixed(0, ":2x22 part0:4x8 :2x44 :8x40", f), "1.1": described(1, f)}
	for name, file := range files {
		if got := PartitionBusy(file); got != 50 {
			t.Errorf("%s: got %d", name, got)
		}
	}
	if got := PartitionBusy(fileOf(8, after(1))); got != Unknown {
		t.Errorf("a card's file gives %d", got)
	}
}

func TestRealFiles(t *testing.T) {
	for name, want := range map[string]string{
		"rx6900xt": "59 3 36 500", "rx7800xt": "31 24 32 2011", "rx7600s": "54 0 1 1200",
		"phoenix": "", "strixpoint": "",
	} {
		file, err := os.ReadFile(testenv.Shared(t, "data/gpu-metrics/"+name))
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		if r := Parse(file); r != nil {
			got = fmt.Sprint(r.HotspotCelsius, r.BusyPercent, r.Watts, r.ClockMHz)
			// The rx7600s is cool and idle, and has the bit for a hotspot set.
			if held := r.Since(nil, 0).ThrottledPercent; held != [Causes]int64{} {
				t.Errorf("%s is throttled: %d", name, held)
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for minor := byte(3); minor <= 9; minor++ {
		f.Add(fileOf(minor, after(1)), fileOf(minor, after(2)))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		percents := []int64{PartitionBusy(first)}
		if r := Parse(second); r != nil {
			i := r.Since(Parse(first), 10*time.Second)
			percents = slices.Concat(percents, i.ThrottledPercent[:], r.PartitionBusy, []int64{r.BusyPercent})
			if min(i.Joules, i.XGMIReadKB, i.PCIeReplays, r.ClockMHz, r.Watts) < Unknown || i.Joules > 11*mostWatts {
				t.Errorf("%s %v", show(r), i)
			}
		}
		if slices.Min(percents) < Unknown || slices.Max(percents) > 100 {
			t.Errorf("these are no percentages: %d", percents)
		}
	})
}
