package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// compare leaves in a report the functions that differ from those of the base.
func (o ReportOptions) compare(ctx context.Context, report *Profile, out output) error {
	base, err := o.profileOf(ctx, o.Diff, out)
	if _, notAnArchive := errors.AsType[*UsageError](err); notAnArchive && o.Member != "" {
		o.Member = ""
		base, err = o.profileOf(ctx, o.Diff, out)
	}
	if err != nil {
		return err
	}
	if base.Unit != report.Unit {
		return fmt.Errorf("%s counts %s and the other trace %s, so they cannot be compared", inputName(o.Diff), base.Unit, report.Unit)
	}
	report.Base = &base.Summary
	gone := pair(report.Functions, base.Functions, func(f *Function) string { return f.Kind + " " + f.title })
	// The program's file often has another name in the other build.
	gone = pair(report.Functions, gone, func(f *Function) string { return f.Kind + " " + f.Name })
	for i := range report.Functions {
		report.Functions[i].Base = cmp.Or(report.Functions[i].Base, new(Cost))
	}
	for _, f := range gone {
		f.Cost, f.Base = Cost{}, new(f.Cost)
		report.Functions = append(report.Functions, f)
	}
	report.Functions = slices.DeleteFunc(report.Functions, func(f Function) bool {
		return f.Calls == f.Base.Calls && f.Exclusive == f.Base.Exclusive && f.Inclusive == f.Base.Inclusive
	})
	return nil
}

// pair gives each function that has no base the old one with its key, if just
// those two have it. It returns the old ones that are left.
func pair(functions, old []Function, keyOf func(*Function) string) []Function {
	candidates, rivals := map[string][]*Function{}, map[string]int{}
	for i := range functions {
		if f := &functions[i]; f.Base == nil {
			candidates[keyOf(f)] = append(candidates[keyOf(f)], f)
		}
	}
	for i := range old {
		rivals[keyOf(&old[i])]++
	}
	return slices.DeleteFunc(old, func(f Function) bool {
		key := keyOf(&f)
		paired := len(candidates[key]) == 1 && rivals[key] == 1
		if paired {
			candidates[key][0].Base = &f.Cost
		}
		return paired
	})
}
