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

func ExampleReport() {
	options := pipeline.ReportOptions{Top: 2}
	options.Frames = pipeline.JavaFrames
	report, err := pipeline.Report(context.Background(), "../testdata/shop", "", options)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range report.Functions {
		fmt.Println(f.Calls, f.Name)
	}
	// Output:
	// 1 java.lang.Character.<clinit>()V
	// 465 demo.shop.Shop.fib(I)I
}

func ExampleResym() {
	options := pipeline.ResymOptions{DryRun: true}
	options.Roots = []string{"../testdata/symbols"}
	summary, err := pipeline.Resym(context.Background(), "../testdata/stored/1/nameless.trace", "", options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Changes[0].Old, "is", summary.Changes[0].New)
	// Output: shop.jar+0x85c is demo.shop.Shop.main([Ljava/lang/String;)V
}
