// Package protobuf encodes protocol buffers field by field, so that a writer can
// stream a file that is too large to build in memory.
package protobuf

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// Message is an encoded protocol buffer. Its methods append to it, as append does.
type Message []byte

// Number appends an integer field.
func (m Message) Number(field protowire.Number, value uint64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

// Nest appends a field that holds a message or a packed list.
func (m Message) Nest(field protowire.Number, inner Message) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), inner)
}

// Text appends a string field, which has to be valid UTF-8.
func (m Message) Text(field protowire.Number, text string) Message {
	return m.Nest(field, Message(strings.ToValidUTF8(text, "\ufffd")))
}

// Element appends an integer to a packed list.
func (m Message) Element(value uint64) Message { return protowire.AppendVarint(m, value) }
