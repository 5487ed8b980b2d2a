package dmtrace_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"emutrace/dmtrace"
)

func Example() {
	file, err := os.Open("../testdata/stored/1/nameless.trace")
	if err != nil {
		log.Panic(err)
	}
	defer file.Close()
	r, err := dmtrace.NewReader(file)
	if err != nil {
		log.Panic(err)
	}
	calls := 0
	for {
		record, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			log.Panic(err)
		}
		if record.Action == dmtrace.Enter {
			calls++
		}
	}
	fmt.Println(calls, "calls on the", r.Key.Option("clock"), "clock")
	// Output: 1919 calls on the dual clock
}
