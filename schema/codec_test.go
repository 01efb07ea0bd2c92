package schema

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/google/uuid"
)

var testBatch = Batch{
	BootID: uuid.UUID{1}, RunID: uuid.UUID{2}, Seq: 7, Uptime: time.Hour, Wall: time.Unix(1_750_000_000, 5),
}

// fill sets every field at random, to unknown and to empty as well.
func fill(random *rand.Rand, v reflect.Value) {
	switch kind := v.Kind(); {
	case (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map) && random.IntN(4) == 0:
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(random, v.Elem())
	case kind == reflect.Slice:
		size := random.IntN(4)
		v.Set(reflect.MakeSlice(v.Type(), size, size))
		for i := range size {
			fill(random, v.Index(i))
		}
	case kind == reflect.Map:
		v.Set(reflect.ValueOf([]map[string]string{{}, {"EMPTY": "", "HIP_VISIBLE_DEVICES": "0,1"}}[random.IntN(2)]))
	case v.Type() == timeType:
		v.Set(reflect.ValueOf(time.UnixMicro(random.Int64N(1 << 52)).UTC()))
	case kind == reflect.Struct:
		for _, c := range columnsOf(v.Type()) {
			fill(random, v.FieldByIndex(c.index))
		}
	case kind == reflect.String:
		v.SetString(strings.Repeat("gfx·90a ", random.IntN(3)))
	case kind == reflect.Bool:
		v.SetBool(random.IntN(2) == 0)
	case v.CanInt():
		v.SetInt(int64(random.Uint64()))
	case v.CanUint():
		v.SetUint(random.Uint64())
	default:
		v.SetFloat(float64(random.Float32()))
	}
}

func randomRecords[T Record](seed uint64, count int) []T {
	random, records := rand.New(rand.NewPCG(seed, 0)), make([]T, count)
	for i := range records {
		fill(random, reflect.ValueOf(&records[i]).Elem())
	}
	return records
}

func encodeOne[T Record](t testing.TB, records ...T) []byte {
	t.Helper()
	messages, err := Encode(testBatch, records, MaxMessageBytes)
	if err != nil || len(messages) != 1 {
		t.Fatalf("%d messages, %v", len(messages), err)
	}
	return messages[0]
}

func expectDecoded[T Record](t *testing.T, message []byte, want ...T) {
	t.Helper()
	batch, got, err := Decode[T](message)
	if err != nil || batch != testBatch || !reflect.DeepEqual(got, want) {
		t.Fatalf("%v, %v\n got: %+v\nwant: %+v", err, batch, got, want)
	}
}

func roundTrip[T Record](t *testing.T) {
	for seed := range 20 {
		records := randomRecords[T](uint64(seed), 1+seed)
		expectDecoded(t, encodeOne(t, records...), records...)
	}
	blank := make([]T, 500) // these take the most memory for their bytes
	expectDecoded(t, encodeOne(t, blank...), blank...)
}

func TestEveryKindSurvivesARoundTrip(t *testing.T) {
	for _, check := range []func(*testing.T){
		roundTrip[Topology], roundTrip[Agent], roundTrip[Process], roundTrip[Binaries], roundTrip[Heartbeat],
		roundTrip[Failure], roundTrip[Samples], roundTrip[ErrorCounts], roundTrip[Kernel], roundTrip[Launches],
		roundTrip[KernelTotals], roundTrip[Runtime], roundTrip[Device], roundTrip[ProbeSession], roundTrip[StreamMask],
		roundTrip[EngineUse], roundTrip[Accounting], roundTrip[Manifest],
	} {
		check(t)
	}
}

func TestRecordsAreSplitToFit(t *testing.T) {
	const limit = 8000
	records := randomRecords[Process](1, 300)
	tooLarge := Process{Env: map[string]string{"HSA_X": strings.Repeat("x", limit)}}
	messages, err := Encode(testBatch, slices.Insert(slices.Clone(records), 100, tooLarge), limit)
	if err == nil || !strings.Contains(err.Error(), "a message holds 8000") {
		t.Errorf("the record that cannot fit gave %v", err)
	}
	var all []Process
	for i, message := range messages {
		batch, some, err := Decode[Process](message)
		if err != nil || len(message) > limit || batch.Seq != testBatch.Seq+int64(i) {
			t.Fatalf("message %d has %d bytes and the number %d: %v", i, len(message), batch.Seq, err)
		}
		all = append(all, some...)
	}
	if !reflect.DeepEqual(all, records) {
		t.Errorf("%d of %d records came back, or some changed", len(all), len(records))
	}
	if messages, err := Encode(testBatch, make([]Kernel, maxRows+1), MaxMessageBytes); err != nil ||
		len(messages) != 2 {
		t.Errorf("too many small records gave %d messages, %v", len(messages), err)
	}
}

func TestTheLargestRecordOfLaunchesFits(t *testing.T) {
	times := make([]int64, MaxLaunches)
	shape := Shape{
		NodeID: new(int32(1)), Stream: new(uint64(1)), EngineID: new(int64(1)), Grid: []int64{1, 2, 3},
		Block: []int64{1, 2, 3},
	}
	launches := Launches{
		Shapes: slices.Repeat([]Shape{shape}, MaxShapes), Shape: make([]int16, MaxLaunches),
		StartNS: times, DurationNS: times, QueuedNS: times, SubmitNS: times,
	}
	expectDecoded(t, encodeOne(t, launches), launches)
}

// The same kind in two releases. The newer has new columns, also in front and inside a list.
type (
	olderPart struct {
		Bytes int64 `col:"bytes"`
	}
	older struct {
		Name  string      `col:"name"`
		Parts []olderPart `col:"parts"`
	}
	newerPart struct {
		Tags  []string `col:"tags"`
		Bytes int64    `col:"bytes"`
	}
	newer struct {
		Watts *int32      `col:"watts"`
		Name  string      `col:"name"`
		Parts []newerPart `col:"parts"`
	}
)

func (older) Kind() string { return "card" }
func (newer) Kind() string { return "card" }

func TestANewColumnBreaksNoPeer(t *testing.T) {
	old := older{"a", []olderPart{{1}}}
	expectDecoded(t, encodeOne(t, newer{new(int32(300)), "a", []newerPart{{[]string{"x"}, 1}}}), old)
	expectDecoded(t, encodeOne(t, old), newer{nil, "a", []newerPart{{nil, 1}}})
}

func TestAStockArrowReaderReadsAMessage(t *testing.T) {
	reader, err := ipc.NewReader(bytes.NewReader(encodeOne(t,
		Process{ProcessID: ProcessID{PID: 42}, Used: []int32{2, 3}})))
	if err != nil || !reader.Next() {
		t.Fatal(err)
	}
	column := func(name string) string {
		return fmt.Sprint(array.RecordToStructArray(reader.Record()).Field(reader.Schema().FieldIndices(name)[0]))
	}
	metadata := reader.Schema().Metadata().ToMap()
	got := fmt.Sprintln(column("pid"), column("used"), column("env"), metadata["kind"], metadata["seq"])
	if got != "[42] [[2 3]] [(null)] process 7\n" {
		t.Error(got)
	}
	if reader.Next() || reader.Err() != nil {
		t.Errorf("the checksum was taken for more of the stream: %v", reader.Err())
	}
}

func TestSubjectsCarryAnyName(t *testing.T) {
	for _, name := range []string{"gpu1", "gpu1.example.org", "*", ">", "a b\tc\n", "%2E", "größe", "+"} {
		subject := Subject{Facts, name, name, "process"}
		got, err := ParseSubject(subject.String())
		if got != subject || strings.ContainsAny(subject.String(), "*> \t\n") {
			t.Errorf("%q became %s and then %+v, %v", name, subject, got, err)
		}
	}
	for subject, want := range map[string]string{
		"gpuledger.v2.facts.c.h.process":   "upgrade the ingester",
		"gpuledger.v1.facts.c.h":           "is not gpuledger.VERSION",
		"gpuledger.v1.facts.c.%68.process": "wrongly escaped", // a second spelling of h
		"gpuledger.v1.facts.c.%00.process": "wrongly escaped",
	} {
		if _, err := ParseSubject(subject); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", subject, err)
		}
	}
}
