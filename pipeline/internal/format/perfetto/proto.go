package perfetto

import "emutrace/pipeline/internal/format/protobuf"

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
	eventName          = 23
	eventCounterUUIDs  = 31
	sliceBegin         = 1
	sliceEnd           = 2
	instant            = 3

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

type message = protobuf.Message
