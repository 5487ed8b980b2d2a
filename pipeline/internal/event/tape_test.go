package event

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

func TestATapePlaysWhatWasWrittenInMemoryAndInItsFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() uint64 { return random.Uint64() >> random.IntN(65) }
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	tape := Tape{NewFile: func() (*os.File, error) { return file, nil }}
	var want, got []Event
	for range 300 {
		batch := make([]Event, random.IntN(600))
		for i := range batch {
			e := Event{Wall: number(), Method: MethodID(number()), Action: Action(random.IntN(5))}
			e.CPU = e.Wall - number()*random.Uint64N(2)
			e.Thread = ThreadID(number() * random.Uint64N(2))
			batch[i] = e
		}
		want = append(want, batch...)
		if err := tape.Write(batch); err != nil {
			t.Fatal(err)
		}
	}
	err = tape.Play(func(batch []Event) error {
		got = append(got, batch...)
		return nil
	})
	if err != nil || tape.file == nil || !slices.Equal(got, want) {
		t.Errorf("played %d of %d events, or others; file %v, error %v", len(got), len(want), tape.file, err)
	}
}
