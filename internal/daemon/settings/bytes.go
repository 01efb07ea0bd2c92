package settings

import (
	"errors"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
)

// BytesVar declares a flag that takes a size such as 256MiB or 4 GB.
func BytesVar(flags *pflag.FlagSet, target *int64, name string, value int64, usage string) {
	*target = value
	flags.Var((*size)(target), name, usage)
}

type size int64

func (s *size) String() string { return humanize.IBytes(uint64(*s)) }

func (s *size) Type() string { return "size" }

func (s *size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64 {
		return errors.New("not a size such as 256MiB")
	}
	*s = size(bytes)
	return nil
}
