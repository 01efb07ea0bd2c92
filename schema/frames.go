package schema

import (
	"encoding/binary"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Arrow's Go reader allocates whatever a length in its input asks for, and running
// out of memory cannot be recovered from. This file bounds those lengths first.
// Slot numbers are the field positions in Arrow's Message.fbs and Schema.fbs.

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

// checkFrames panics unless stream is a schema, one record batch and the end marker.
func checkFrames(stream []byte) {
	const schemaHeader, batchHeader = 1, 3
	layout, _, stream := nextFrame(stream, schemaHeader)
	entries := 0
	checkFields(layout, 1, 2, 0, &entries)

	rows, bodyBytes, stream := nextFrame(stream, batchHeader)
	require(rows.offset(3) == 0 && rows.length(4) == 0, "compressed and variadic buffers are not part of the format")
	for i := range rows.length(1) {
		values, nulls := rows.pair(1, i)
		require(nulls <= values && values <= 8*MaxMessageBytes, "an array is too long")
	}
	for i := range rows.length(2) {
		_, size := rows.pair(2, i)
		require(size <= bodyBytes, "the buffers are larger than the body")
		bodyBytes -= size
	}
	require(string(stream) == "\xff\xff\xff\xff\x00\x00\x00\x00", "the end marker is missing")
}

func nextFrame(stream []byte, headerType byte) (header table, bodyBytes uint64, rest []byte) {
	require(len(stream) > 8 && string(stream[:4]) == "\xff\xff\xff\xff", "it is not an Arrow IPC stream")
	size := int(binary.LittleEndian.Uint32(stream[4:]))
	require(size <= min(maxHeaderBytes, len(stream)-8), "a header is too long")
	bytes, rest := stream[8:8+size:8+size], stream[8+size:]
	message := table{flatbuffers.Table{Bytes: bytes, Pos: flatbuffers.GetUOffsetT(bytes)}}
	require(message.GetByteSlot(slot(1), 0) == headerType && message.offset(2) != 0, "it is not a schema and one record batch")
	require(message.length(4) <= maxEntries, "too much metadata")
	bodyBytes = message.GetUint64Slot(slot(3), 0)
	require(bodyBytes <= uint64(len(rest)), "a body is cut short")
	return message.at(message.Pos + message.offset(2)), bodyBytes, rest[bodyBytes:]
}

// checkFields walks a schema or a field, given the slots of its children and its metadata.
func checkFields(parent table, children, metadata, depth int, entries *int) {
	const unionType = 14
	*entries += parent.length(children) + parent.length(metadata)
	require(*entries <= maxEntries && depth <= maxDepth, "the schema is too large or too deep")
	for i := range parent.length(children) {
		field := parent.at(parent.Vector(parent.offset(children)) + flatbuffers.UOffsetT(4*i))
		require(field.GetByteSlot(slot(2), 0) != unionType && field.offset(4) == 0, "unions and dictionaries are not part of the format")
		checkFields(field, 5, 6, depth+1, entries)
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
