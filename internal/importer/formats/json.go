package formats

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpuledger/gpuledger/internal/text/tracejson"
)

// lenient accepts what profilers write: they copy names and metadata into their output unchecked.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// document walks a JSON file, holding one small value at a time.
type document struct {
	*jsontext.Decoder
	in       io.Reader
	read     int64
	newlines int
}

// Read feeds the decoder, and stops one that reads on and on without finishing a value.
func (d *document) Read(p []byte) (int, error) {
	if d.read-d.InputOffset() > maxRecordBytes {
		return 0, errTooLong
	}
	n, err := d.in.Read(p)
	d.read += int64(n)
	d.newlines += bytes.Count(p[:n], []byte("\n"))
	return n, err
}

// readJSON tells the JSON formats apart by their top-level keys, which come in any order.
func (f *File) readJSON(text io.Reader) error {
	d := &document{in: text}
	d.Decoder = jsontext.NewDecoder(d, lenient)
	torch := newTorchReader(f)
	err := d.object(func(key string) error {
		switch {
		case key == "rocprofiler-sdk-tool":
			return f.readRocprofJSON(d)
		case key == tracejson.Key:
			return f.readLedgerHeader(d)
		case key == tracejson.EventsKey && f.Format == LedgerTrace:
			return f.readLedgerEvents(d)
		}
		return torch.member(d, key)
	})
	if err == nil {
		err = d.expectEnd()
	}

	switch {
	case err != nil && f.Format == "" && !torch.announced:
		return fmt.Errorf("%w: %w", ErrUnknown, d.locate(err))
	case err != nil:
		return d.locate(err)
	case f.Format == "":
		return ErrUnknown
	case f.Format == PyTorch && f.Launches+f.Untimed == 0:
		return ErrNoLaunches
	case f.Format == PyTorch:
		return torch.end()
	}
	return nil
}

func (d *document) expectEnd() error {
	_, err := d.ReadToken()
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil:
		return errors.New("more follows the end of the document")
	}
	return err
}

// locate adds the position to an error. Some writers use no line breaks, so it gives the byte too.
func (d *document) locate(err error) error {
	offset, unread := d.InputOffset(), d.UnreadBuffer()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && syntax.ByteOffset >= offset {
		beforeFault := min(syntax.ByteOffset-offset, int64(len(unread)))
		isInFrame := bytes.Contains(unread[:beforeFault], []byte(`"python_function"`))
		unread = unread[beforeFault:]
		offset = syntax.ByteOffset
		err = syntax.Err
		if isInFrame && !errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("PyTorch wrote the name of a Python frame with no escapes, so this is not JSON: " +
				"profile without with_stack=True, or delete this event")
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file ends in the middle of the trace: it is cut short, or still being written")
	}
	if meaning, ok := errors.AsType[*json.SemanticError](err); ok {
		err = fmt.Errorf("%s: unexpected value %.40s", meaning.JSONPointer.LastToken(), meaning.JSONValue)
	}

	line := 1 + d.newlines - bytes.Count(unread, []byte("\n"))
	return fmt.Errorf("line %d, byte %d: %w", line, offset, err)
}

// object calls member for each key. member must consume the value.
func (d *document) object(member func(key string) error) error {
	return d.between('{', '}', func() error {
		key, err := d.ReadToken()
		if err != nil {
			return err
		}
		return member(key.String())
	})
}

// array calls element with each element's text, which is good only during the call.
func (d *document) array(element func(jsontext.Value) error) error {
	return d.between('[', ']', func() error {
		value, err := d.ReadValue()
		if err != nil {
			return err
		}
		return element(value)
	})
}

func (d *document) between(opening, closing jsontext.Kind, item func() error) error {
	token, err := d.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != opening {
		return fmt.Errorf("expected %v, found %v", opening, token.Kind())
	}
	for d.PeekKind() != closing {
		if err := item(); err != nil {
			return err
		}
	}
	_, err = d.ReadToken()
	return err
}

func (d *document) decode(into any) error {
	value, err := d.ReadValue()
	if err != nil {
		return err
	}
	return json.Unmarshal(value, into, lenient)
}
