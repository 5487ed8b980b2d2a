package proguard_test

import (
	"fmt"
	"log"
	"strings"

	"emutrace/symbols"
	"emutrace/symbols/proguard"
)

func Example() {
	mapping, err := proguard.Open(strings.NewReader("shop.Cart -> a:\n    void merge(shop.Cart) -> b\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mapping.Method(symbols.Name{Class: "a", Method: "b", Signature: "(La;)V"}).Name)
	// Output: {shop.Cart merge (Lshop/Cart;)V}
}
