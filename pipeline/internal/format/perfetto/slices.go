package perfetto

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"emutrace/pipeline/internal/event"
)

// piece is up to 8 bytes of a packet, which one store can write.
type piece struct {
	bytes uint64
	size  int
}

func pieceOf(m message) piece {
	var padded [8]byte
	copy(padded[:len(m)], m)
	return piece{binary.LittleEndian.Uint64(padded[:]), len(m)}
}

// opening ends with a field's tag. It drops the last byte of m, which stands for the field's value or length.
func opening(m message) piece { return pieceOf(m[:len(m)-1]) }

// packetRoom holds the longest packet and a store beyond its end. Every length in a packet fits one byte.
const packetRoom = 128

// put writes a piece and returns where it ends. It overwrites 8 bytes.
func (p piece) put(packet *[packetRoom]byte, at int) int {
	binary.LittleEndian.PutUint64(packet[at:], p.bytes)
	return at + p.size
}

// putVarint spreads a value's groups of 7 bits over bytes without a loop.
func putVarint(packet *[packetRoom]byte, at int, value uint64) int {
	if value >= 1<<56 {
		return at + binary.PutUvarint(packet[at:], value)
	}
	size := (bits.Len64(value)*9 + 64) >> 6
	value = value&0x0fffffff | value>>28<<32
	value = value&0x00003fff00003fff | value&0x0fffc0000fffc000<<2
	value = value&0x007f007f007f007f | value&0x3f803f803f803f80<<1
	continued := uint64(0x0080808080808080) >> ((64 - 8*size) & 63)
	return piece{value | continued, size}.put(packet, at)
}

var (
	beforeLength    = opening(message{}.Nest(tracePacket, nil))
	beforeTimestamp = opening(message{}.Number(packetTimestamp, 0))
	beforeEvent     = opening(message{}.Number(packetSequenceID, sequence).Number(packetSequenceFlags, needsState).
			Nest(packetTrackEvent, nil))
)

// sliceEncoder writes the packets that begin and end slices. All but their times and lengths is encoded ahead.
type sliceEncoder struct {
	threads       []threadPieces
	methods       []piece // the zero piece if it is not used
	hasThreadTime bool
}

type threadPieces struct{ begin, end, clock piece }

func (s *sliceEncoder) hasThread(id event.ThreadID) bool {
	return int(id) < len(s.threads) && s.threads[id].begin.size > 0
}

func (s *sliceEncoder) hasMethod(id event.MethodID) bool {
	return int(id) < len(s.methods) && s.methods[id].size > 0
}

func (s *sliceEncoder) addThread(id event.ThreadID) {
	*event.At(&s.threads, id) = threadPieces{
		begin: pieceOf(message{}.Number(eventTrackUUID, sliceTrack(id)).Number(eventType, sliceBegin)),
		end:   pieceOf(message{}.Number(eventTrackUUID, sliceTrack(id)).Number(eventType, sliceEnd)),
		clock: opening(message{}.Number(eventCounterUUIDs, clockTrack(id)).Number(eventCounterValues, 0)),
	}
}

// addMethod takes the index of the method's name among those that are written.
func (s *sliceEncoder) addMethod(id event.MethodID, index int, kind event.Kind) {
	name := message{}.Number(eventNameIID, uint64(index)+1)
	*event.At(&s.methods, id) = pieceOf(name.Number(eventCategoryIIDs, uint64(kind)+1))
}

// appendPackets takes events whose times are in nanoseconds.
func (s *sliceEncoder) appendPackets(packets []byte, batch []event.Event) []byte {
	end := len(packets)
	packets = slices.Grow(packets, len(batch)*packetRoom)
	for i := range batch {
		e := &batch[i]
		thread := &s.threads[e.Thread]
		packet := (*[packetRoom]byte)(packets[end : end+packetRoom])
		packetLength := beforeLength.put(packet, 0)
		at := putVarint(packet, beforeTimestamp.put(packet, packetLength+1), e.Wall)
		eventLength := beforeEvent.put(packet, at)
		if e.Action == event.Enter {
			at = s.methods[e.Method].put(packet, thread.begin.put(packet, eventLength+1))
		} else {
			at = thread.end.put(packet, eventLength+1)
		}
		if s.hasThreadTime {
			at = putVarint(packet, thread.clock.put(packet, at), e.CPU)
		}
		packet[packetLength] = byte(at - packetLength - 1)
		packet[eventLength] = byte(at - eventLength - 1)
		end += at
	}
	return packets[:end]
}
