package perfetto

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"emutrace/pipeline/internal/event"
)

func plainPacket(e event.Event, kind event.Kind, hasThreadTime bool) message {
	slice := message{}.Number(eventTrackUUID, sliceTrack(e.Thread))
	if e.Action == event.Enter {
		slice = slice.Number(eventType, sliceBegin).Number(eventNameIID, uint64(e.Method)+1).
			Number(eventCategoryIIDs, uint64(kind)+1)
	} else {
		slice = slice.Number(eventType, sliceEnd)
	}
	if hasThreadTime {
		slice = slice.Number(eventCounterUUIDs, clockTrack(e.Thread)).Number(eventCounterValues, e.CPU)
	}
	return message{}.Nest(tracePacket, message{}.Number(packetTimestamp, e.Wall).Number(packetSequenceID, sequence).
		Number(packetSequenceFlags, needsState).Nest(packetTrackEvent, slice))
}

func TestPacketsFromPiecesEqualThoseEncodedFieldByField(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(bits int) uint64 { return random.Uint64() >> (64 - random.IntN(bits+1)) }
	for _, hasThreadTime := range []bool{false, true} {
		encoder := sliceEncoder{hasThreadTime: hasThreadTime}
		var got, want []byte
		for range 1000 {
			batch := make([]event.Event, random.IntN(20))
			for i := range batch {
				e := event.Event{Wall: upTo(63), CPU: upTo(63), Action: event.Action(random.IntN(3))}
				e.Method, e.Thread = event.MethodID(upTo(18)), event.ThreadID(upTo(16))
				kind := event.Kind(e.Method % 3)
				encoder.addThread(e.Thread)
				encoder.addMethod(e.Method, int(e.Method), kind)
				batch[i] = e
				want = append(want, plainPacket(e, kind, hasThreadTime)...)
			}
			got = encoder.appendPackets(got, batch)
		}
		if !bytes.Equal(got, want) {
			t.Errorf("with thread time %v, the packets differ", hasThreadTime)
		}
	}
}
