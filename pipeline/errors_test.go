package pipeline_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"emutrace/pipeline"
)

func TestDamageAndLimitsCanBeToldApart(t *testing.T) {
	const start = "cycle,event,name\n5,enter,f\n"
	for name, c := range map[string]struct {
		log               string
		isDamage, isLimit bool
	}{
		"time goes back": {log: start + "4,exit,f\n", isDamage: true},
		"a huge line":    {log: start + "6,enter," + strings.Repeat("g", 1<<21) + "\n", isLimit: true},
		"no trace":       {log: "a shopping list\n"},
	} {
		t.Run(name, func(t *testing.T) {
			o := pipeline.Options{Stdin: strings.NewReader(c.log), Stdout: io.Discard}
			_, err := pipeline.Convert(t.Context(), pipeline.Stdio, pipeline.Stdio, o)
			var damage *pipeline.DamageError
			var limit *pipeline.LimitError
			if err == nil || errors.As(err, &damage) != c.isDamage || errors.As(err, &limit) != c.isLimit {
				t.Fatalf("got %v, with damage %v and limit %v", err, damage, limit)
			}
			if c.isDamage && (damage.File == "" || !strings.Contains(damage.WayOut, "--salvage")) {
				t.Errorf("got %#v", damage)
			}
			if c.isLimit && (limit.File == "" || limit.Max != 1<<20 || limit.WayOut == "") {
				t.Errorf("got %#v", limit)
			}
		})
	}
}

func TestAnEventLogWhoseHeaderComesTooLateIsRefused(t *testing.T) {
	for comments, isRead := range map[int]bool{1600: true, 1700: false} {
		o := pipeline.ReportOptions{}
		o.Stdin = strings.NewReader(strings.Repeat("# licence\n", comments) + "cycle,event,name\n1,enter,f\n2,exit\n")
		if _, err := pipeline.Report(t.Context(), pipeline.Stdio, "", o); (err == nil) != isRead {
			t.Errorf("after %d comments: %v", comments, err)
		}
	}
}
