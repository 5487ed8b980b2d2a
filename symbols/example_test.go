package symbols_test

import (
	"fmt"
	"log"

	"emutrace/symbols"
)

func Example() {
	var space symbols.Space
	space.Map(symbols.Mapping{Start: 0x40000, End: 0x41000, Path: "/qemu/fib"})

	const address = 0x400cc
	mapping := space.Find(address)
	roots := symbols.Roots{Dirs: []string{"../testdata"}}
	object, err := roots.Object(mapping.Path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(object.FunctionAt(mapping.FileOffset(address)).Name)
	// Output: fib
}

func ExampleSplitName() {
	fmt.Printf("%+v\n", symbols.SplitName("java.util.LinkedList.size()I"))
	// Output: {Class:java.util.LinkedList Method:size Signature:()I}
}
