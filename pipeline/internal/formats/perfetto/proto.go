package perfetto

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers and values from protos/perfetto/trace in Perfetto's sources,
// named by message and field.
const (
	tracePacket = 1

	packetTimestamp       = 8
	packetSequenceID      = 10
	packetTrackEvent      = 11
	packetInternedData    = 12
	packetSequenceFlags   = 13
	packetTrackDescriptor = 60
	stateCleared          = 1
	needsState            = 2

	eventCategoryIIDs  = 3
	eventType          = 9
	eventNameIID       = 10
	eventTrackUUID     = 11
	eventCounterValues = 12
	eventCounterUUIDs  = 31
	sliceBegin         = 1
	sliceEnd           = 2

	internedCategories = 1
	internedNames      = 2
	entryIID           = 1
	entryName          = 2

	trackUUID    = 1
	trackName    = 2
	trackProcess = 3
	trackThread  = 4
	trackParent  = 5
	trackCounter = 8

	processPID  = 1
	processName = 6
	threadPID   = 1
	threadTID   = 2
	threadName  = 5

	counterType = 1
	threadTime  = 1
)

// message is an encoded protocol buffer. Its methods append a field.
type message []byte

func (m message) number(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

func (m message) nest(field protowire.Number, inner message) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), inner)
}

func (m message) text(field protowire.Number, text string) message {
	return m.nest(field, message(strings.ToValidUTF8(text, "\ufffd")))
}
