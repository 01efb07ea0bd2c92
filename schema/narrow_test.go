package schema

import (
	"math"
	"reflect"
	"slices"
	"testing"
)

func TestTimesTakeFourBytesOnlyWhereAllOfAMessageFit(t *testing.T) {
	const count = 1000
	size := func(last int64) int {
		sent := []Launches{
			{DurationNS: slices.Repeat([]int64{math.MaxUint32}, count), QueuedNS: []int64{}},
			{DurationNS: []int64{0, last}},
		}
		messages, err := Encode(Batch{Seq: 1}, sent, MaxMessageBytes)
		if err != nil {
			t.Fatal(err)
		}
		_, got, err := Decode[Launches](messages[0])
		if err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("with %d, the records came back changed: %v", last, err)
		}
		return len(messages[0])
	}

	narrow := size(1)
	for _, wide := range []int64{-1, math.MaxUint32 + 1, math.MinInt64} {
		if more := size(wide) - narrow; more < 4*count {
			t.Errorf("%d makes the message only %d bytes longer", wide, more)
		}
	}
}
