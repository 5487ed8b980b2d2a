package qtrace_test

import (
	"fmt"
	"log"
	"os"

	"emutrace/qtrace"
)

func Example() {
	trace, err := qtrace.Open(os.DirFS("../testdata/calls"))
	if err != nil {
		log.Fatal(err)
	}
	records, err := trace.Processes()
	if err != nil {
		log.Fatal(err)
	}
	var lastProgram string
	err = records.Each(func(r qtrace.ProcessRecord) error {
		if r.Kind == qtrace.Exec {
			lastProgram = r.Args[0]
		}
		return nil
	})
	fmt.Println(lastProgram, err)
	// Output: /system/bin/calls-arm <nil>
}
