package schema

import (
	"encoding/binary"
	"io"

	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

// Arrow's Go reader allocates whatever a length in its input asks for, and running
// out of memory cannot be recovered from. This file bounds those lengths first.

// The positions of fields in the tables of Arrow's Message.fbs and Schema.fbs.
const (
	messageHeaderType = 1
	messageHeader     = 2
	messageBodyLength = 3
	messageMetadata   = 4

	schemaFields   = 1
	schemaMetadata = 2

	fieldType       = 2
	fieldDictionary = 4
	fieldChildren   = 5
	fieldMetadata   = 6

	batchNodes          = 1
	batchBuffers        = 2
	batchCompression    = 3
	batchVariadicCounts = 4
)

const (
	maxHeaderBytes = 64 << 10
	maxEntries     = 1024 // fields and metadata pairs of a schema, nested ones included
	maxDepth       = 8
)

func require(condition bool, otherwise string) {
	if !condition {
		panic(otherwise)
	}
}

// frames hands Arrow's reader the parts of a stream where they lie. Its own way begins with a copy of each.
type frames struct{ unread []*ipc.Message }

func (f *frames) Retain()  {}
func (f *frames) Release() {}

func (f *frames) Message() (*ipc.Message, error) {
	if len(f.unread) == 0 {
		return nil, io.EOF
	}
	next := f.unread[0]
	f.unread = f.unread[1:]
	return next, nil
}

// checkFrames panics unless stream is a schema, one record batch and the end marker.
func checkFrames(stream []byte) *frames {
	const schemaHeader, batchHeader = 1, 3
	var found frames
	layout, _, stream := found.next(stream, schemaHeader)
	entries := 0
	checkFields(layout, schemaFields, schemaMetadata, 0, &entries)

	rows, bodyBytes, stream := found.next(stream, batchHeader)
	isPlain := rows.offset(batchCompression) == 0 && rows.length(batchVariadicCounts) == 0
	require(isPlain, "compressed and variadic buffers are not part of the format")
	for i := range rows.length(batchNodes) {
		values, nulls := rows.pair(batchNodes, i)
		require(nulls <= values && values <= 8*MaxMessageBytes, "an array is too long")
	}
	for i := range rows.length(batchBuffers) {
		_, size := rows.pair(batchBuffers, i)
		require(size <= bodyBytes, "the buffers are larger than the body")
		bodyBytes -= size
	}

	require(string(stream) == "\xff\xff\xff\xff\x00\x00\x00\x00", "the end marker is missing")
	return &found
}

func (f *frames) next(stream []byte, headerType byte) (header table, bodyBytes uint64, rest []byte) {
	require(len(stream) > 8 && string(stream[:4]) == "\xff\xff\xff\xff", "it is not an Arrow IPC stream")
	size := int(binary.LittleEndian.Uint32(stream[4:]))
	require(size <= min(maxHeaderBytes, len(stream)-8), "a header is too long")
	end := 8 + size
	bytes, rest := stream[8:end:end], stream[end:]

	message := table{flatbuffers.Table{Bytes: bytes, Pos: flatbuffers.GetUOffsetT(bytes)}}
	hasHeader := message.GetByteSlot(slot(messageHeaderType), 0) == headerType && message.offset(messageHeader) != 0
	require(hasHeader, "it is not a schema and one record batch")
	require(message.length(messageMetadata) <= maxEntries, "too much metadata")

	bodyBytes = message.GetUint64Slot(slot(messageBodyLength), 0)
	require(bodyBytes <= uint64(len(rest)), "a body is cut short")

	f.unread = append(f.unread, ipc.NewMessage(memory.NewBufferBytes(bytes), memory.NewBufferBytes(rest[:bodyBytes])))
	return message.at(message.Pos + message.offset(messageHeader)), bodyBytes, rest[bodyBytes:]
}

// checkFields walks a schema or a field, given the slots of its children and its metadata.
func checkFields(parent table, children, metadata, depth int, entries *int) {
	const unionType = 14
	*entries += parent.length(children) + parent.length(metadata)
	require(*entries <= maxEntries && depth <= maxDepth, "the schema is too large or too deep")

	for i := range parent.length(children) {
		field := parent.at(parent.Vector(parent.offset(children)) + flatbuffers.UOffsetT(4*i))
		isPlain := field.GetByteSlot(slot(fieldType), 0) != unionType && field.offset(fieldDictionary) == 0
		require(isPlain, "unions and dictionaries are not part of the format")
		checkFields(field, fieldChildren, fieldMetadata, depth+1, entries)
	}
}

type table struct{ flatbuffers.Table }

func slot(n int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*n) }

func (t table) offset(n int) flatbuffers.UOffsetT { return flatbuffers.UOffsetT(t.Offset(slot(n))) }

func (t table) at(position flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

func (t table) length(n int) int {
	if t.offset(n) == 0 {
		return 0
	}
	return t.VectorLen(t.offset(n))
}

// pair reads element i of a vector of structs that hold two 64-bit numbers.
func (t table) pair(n, i int) (uint64, uint64) {
	position := t.Vector(t.offset(n)) + flatbuffers.UOffsetT(16*i)
	return t.GetUint64(position), t.GetUint64(position + 8)
}
