package pipeline_test

import (
	"strings"
	"testing"

	"emutrace/pipeline"
)

func TestUnnamedCodeHasOneSpellingAndAnswersToTwo(t *testing.T) {
	const log = "cycle,pid,event,name\n0,1,enter,main\n1,1,enter,libdvm.so+0x1a2c\n" +
		"2,1,exit,libdvm.so+0x1a2c\n3,1,exit,main\n"
	for format, read := range readers {
		names := read(t, convertText(t, log, pipeline.Options{Format: format, SampleInterval: 1})).names
		if !strings.Contains(strings.Join(names, " ")+" ", "libdvm.so+0x1a2c ") {
			t.Errorf("%s has %q", format, names)
		}
	}
	for _, name := range []string{"libdvm.so+0x1a2c", "libdvm.so.0x1a2c", "libdvm.so.0x1a2c()", "libdvm.so.*"} {
		o := pipeline.Options{Format: pipeline.Folded}
		o.Exclude = []string{name}
		folded := convertText(t, log, o)
		if strings.Contains(string(folded), "libdvm") {
			t.Errorf("excluding %s leaves %q", name, folded)
		}
	}
}
