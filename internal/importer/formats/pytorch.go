package formats

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// torchEvent is a kernel or the HIP call that launched one.
type torchEvent struct {
	Name string         `json:"name"`
	PID  jsontext.Value `json:"pid"` // of a kernel: its device
	TID  jsontext.Value `json:"tid"` // of a kernel: its stream
	TS   jsontext.Value `json:"ts"`
	Dur  jsontext.Value `json:"dur"`
	Args struct {
		Device      jsontext.Value `json:"device"`
		Correlation jsontext.Value `json:"correlation"`
		Grid        jsontext.Value `json:"grid"`
		Block       jsontext.Value `json:"block"`
	} `json:"args"`
}

// torchReader reads what PyTorch's profiler, Kineto, writes.
type torchReader struct {
	*File
	process   Process
	announced bool  // a key of Kineto's has been seen
	base      int64 // Unix ns at ts 0
	latest    int64 // the greatest ts, in ns
	grids     torchGrids
}

func newTorchReader(f *File) *torchReader { return &torchReader{File: f} }

func (r *torchReader) member(d *document, key string) error {
	switch key {
	case "schemaVersion", "deviceProperties":
		r.announced = true
	case "rocprofiler-sdk_version":
		r.grids.maySwap = true
	case "host_name":
		return d.decode(&r.process.Host)
	case "baseTimeNanoseconds":
		return d.decode(&r.base)
	case "traceEvents":
		if r.Format != "" {
			return errors.New("the file holds two traces")
		}
		r.Format, r.WallClock = PyTorch, true
		return d.array(r.event)
	}
	return d.SkipValue()
}

func (r *torchReader) event(value jsontext.Value) error {
	// Most events are neither a kernel nor its launch, and need not be decoded.
	if !bytes.Contains(value, []byte(`ernel"`)) && !bytes.Contains(value, []byte(`"grid"`)) {
		return nil
	}
	var kind struct {
		Phase    string `json:"ph"`
		Category string `json:"cat"`
	}
	if err := json.Unmarshal(value, &kind, lenient); err != nil || kind.Phase != "X" {
		return err
	}
	category := strings.ToLower(kind.Category)
	if category != "kernel" && category != "cuda_runtime" && category != "runtime" {
		return nil
	}
	var e torchEvent
	if err := json.Unmarshal(value, &e, lenient); err != nil {
		return err
	}
	if category == "kernel" {
		return r.launch(&e)
	}
	if pid, ok := trailingNumber(e.PID); ok && pid <= math.MaxInt32 {
		r.process.PID = int(pid)
	}
	r.grids.noteCall(&e)
	return nil
}

// notKernels are the names that roctracer and rocprofiler-sdk give to other work, which Kineto can file as a kernel.
// The runtime's own kernels, such as __amd_rocclr_copyBuffer, are launches.
var notKernels = regexp.MustCompile(`^(MEMORY_COPY_[A-Z_]+|Copy(Host|Device)To(Host|Device)(2D)?|FillBuffer|` +
	`(Internal)?Marker|Mem(cpy [A-Z]to[A-Z]|set) \(.*\))$`)

func (r *torchReader) launch(e *torchEvent) error {
	if notKernels.MatchString(e.Name) {
		return nil
	}
	if isNoTime(e.TS) || isNoTime(e.Dur) {
		r.Untimed++
		return nil
	}
	start, err := nanoseconds(e.TS)
	if err != nil {
		return fmt.Errorf("ts: %w", err)
	}
	duration, err := nanoseconds(e.Dur)
	if err != nil {
		return fmt.Errorf("dur: %w", err)
	}

	l := Launch{Device: NoDevice}
	if !l.span(start, start+duration) {
		r.Untimed++
		return nil
	}
	l.Kernel, err = r.kernel(e.Name)
	if err != nil {
		return err
	}

	if e.Args.Device == nil {
		e.Args.Device = e.PID
	}
	if device, ok := trailingNumber(e.Args.Device); ok {
		l.Device = int64(device)
	}
	l.Queue, _ = trailingNumber(e.TID)
	r.grids.noteKernel(e, &l)
	r.latest = max(r.latest, l.Start)
	return r.add(&l)
}

func (r *torchReader) end() error {
	if r.base < 0 || r.base > math.MaxInt64/2-r.latest {
		return fmt.Errorf("baseTimeNanoseconds %d is not a time", r.base)
	}
	r.finish = func(l *Launch) {
		l.Start += r.base
		r.grids.settle(l)
	}
	_, err := r.addProcess(&r.process)
	return err
}

// trailingNumber reads 7, "7" or "stream 7".
func trailingNumber(value jsontext.Value) (uint64, bool) {
	value = bytes.Trim(value, `"`)
	return shortNumber(string(value[bytes.LastIndexByte(value, ' ')+1:]))
}

// isNoTime spots a time that is missing or negative, or so large that it is a negative one that has wrapped round.
func isNoTime(value jsontext.Value) bool {
	text := string(bytes.Trim(value, `"`))
	us, err := strconv.ParseFloat(text, 64)
	return text == "" || text == "null" || (err == nil && !(us >= 0 && us < maxMicroseconds))
}

const maxMicroseconds = math.MaxInt64 / 2000

// nanoseconds converts decimal microseconds exactly, which a float64 cannot.
func nanoseconds(value jsontext.Value) (uint64, error) {
	text := string(bytes.Trim(value, `"`))
	whole, fraction, _ := strings.Cut(text, ".")
	if len(fraction) <= 3 && whole != "" {
		padding := "000"[len(fraction):]
		if ns, ok := shortNumber(whole + fraction + padding); ok && ns <= math.MaxInt64 {
			return ns, nil
		}
	}

	// Tools that merge traces write floats, with exponents or excess digits.
	us, err := strconv.ParseFloat(text, 64)
	if err == nil && us >= 0 && us < maxMicroseconds && len(text) < 40 {
		if exact, ok := new(big.Float).SetPrec(256).SetString(text); ok {
			exact.Mul(exact, big.NewFloat(1000))
			exact.Add(exact, big.NewFloat(0.5)) // so that it is rounded and not cut
			ns, _ := exact.Uint64()
			return ns, nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a time in microseconds", text)
}
