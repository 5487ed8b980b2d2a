package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"emutrace/pipeline"
)

func ExampleConvert() {
	options := pipeline.Options{View: pipeline.View{Frames: pipeline.JavaFrames}}
	summary, err := pipeline.Convert(context.Background(), "../testdata/shop", os.DevNull, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary)
	// Output: 1,546 calls of 108 methods on 3 threads, over 4,066,865 cycles
}
