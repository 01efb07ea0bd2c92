package collector

import (
	"errors"

	"github.com/gpuledger/gpuledger/schema"
)

// The values of schema.Failure.Code.
const (
	codeUnreadable = "unreadable"
	codePartial    = "partial"
	codeTooMany    = "too_many"
)

// A codedError is a source's failure with another code than codeUnreadable.
type codedError struct {
	error
	code string
}

// partial marks an error in spite of which the rest of the source was read. It keeps nil.
func partial(err error) error {
	if err == nil {
		return nil
	}
	return codedError{err, codePartial}
}

// codeOf returns an error's code. One that has none gets the gravest.
func codeOf(err error) string {
	var coded codedError
	if errors.As(err, &coded) {
		return coded.code
	}
	return codeUnreadable
}

// A failureTracker divides one source's failures into stretches, each of one code.
type failureTracker struct {
	open *schema.Failure // nil while the source can be read
}

// note takes the outcome of a scan, and returns the stretches that it ends and begins.
func (f *failureTracker) note(s *scan, source string, err error) (changes []schema.Failure) {
	if s.fresh {
		f.open = nil // a new run knows nothing of the old one's failures
	}
	if f.open != nil && err != nil && *f.open.Code == codeOf(err) {
		return nil
	}

	// A stretch is named by its start, so one that begins at the same uptime replaces it and does not follow it.
	now := int64(s.uptime)
	if f.open != nil && (err == nil || f.open.SinceNS != now) {
		f.open.Over = true
		changes = append(changes, *f.open)
	}
	f.open = nil

	if err != nil {
		f.open = &schema.Failure{Source: source, SinceNS: now, Error: err.Error(), Code: new(codeOf(err))}
		changes = append(changes, *f.open)
	}
	return changes
}
