package codeobject

import (
	"bufio"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

const maxString = 4096

// document walks MessagePack in constant memory. The library's own decoding and
// skipping allocate and recurse as far as the input says.
type document struct {
	input   *bufio.Reader
	decoder *msgpack.Decoder
}

func newDocument(r io.Reader) document {
	input := bufio.NewReader(r)
	return document{input, msgpack.NewDecoder(input)}
}

func (d document) text() (string, error) {
	n, err := d.decoder.DecodeBytesLen()
	if err != nil {
		return "", err
	}
	if n > maxString {
		return "", fmt.Errorf("a string is longer than %d bytes", maxString)
	}
	text := make([]byte, max(n, 0))
	_, err = io.ReadFull(d.input, text)
	return string(text), err
}

func (d document) texts(limit int) ([]string, error) {
	n, err := d.decoder.DecodeArrayLen()
	if err != nil {
		return nil, err
	}
	if n > limit {
		return nil, fmt.Errorf("a list is longer than %d", limit)
	}
	texts := make([]string, max(n, 0))
	for i := range texts {
		texts[i], err = d.text()
		if err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// fields calls read for each key of a map. read consumes the value.
func (d document) fields(read func(key string) error) error {
	n, err := d.decoder.DecodeMapLen()
	if err != nil {
		return err
	}
	for range n {
		key, err := d.text()
		if err != nil {
			return err
		}
		if err := read(key); err != nil {
			return err
		}
	}
	return nil
}

func (d document) skip() error {
	for values := 1; values > 0; values-- {
		code, err := d.decoder.PeekCode()
		if err != nil {
			return err
		}

		var n, bytes int
		switch {
		case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
			n, err = d.decoder.DecodeMapLen()
			values += 2 * n
		case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
			n, err = d.decoder.DecodeArrayLen()
			values += n
		case msgpcode.IsString(code) || msgpcode.IsBin(code):
			bytes, err = d.decoder.DecodeBytesLen()
		case msgpcode.IsExt(code):
			_, bytes, err = d.decoder.DecodeExtHeader()
		default:
			err = d.decoder.Skip()
		}
		if err != nil {
			return err
		}
		if _, err := d.input.Discard(bytes); err != nil {
			return err
		}
	}
	return nil
}
