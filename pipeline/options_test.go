package pipeline

import (
	"reflect"
	"slices"
	"testing"
)

// These options leave the bytes of a batch's outputs as they are.
var leaveOutputsAlone = []string{
	"Member", "SpoolDir", "Stdin", "Stdout", "Progress", "Jobs", "Force", "DryRun", "Shard", "Shards", "Report",
	"MoreOutputs", // which a batch refuses
}

// A new option must either outdate a batch's outputs, or be listed above.
func TestEveryOptionIsTiedToBatchFreshness(t *testing.T) {
	seen := map[string]string{new(BatchOptions).fingerprint(): "the defaults"}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[BatchOptions]()) {
		if field.Anonymous || !field.IsExported() || slices.Contains(leaveOutputsAlone, field.Name) {
			continue
		}
		for number := 1; number <= 2; number++ {
			var o BatchOptions
			value := reflect.ValueOf(&o).Elem().FieldByIndex(field.Index)
			if !setUnusual(t, value, number) {
				continue
			}
			if other, clash := seen[o.fingerprint()]; clash {
				t.Errorf("a batch cannot tell a change of %s from %s", field.Name, other)
			}
			seen[o.fingerprint()] = field.Name
		}
	}
}

// setUnusual gives a field the first or second value after its zero. A bool has no second.
func setUnusual(t *testing.T, value reflect.Value, number int) bool {
	t.Helper()
	text := []string{"", "one", "two"}[number]
	switch {
	case value.Kind() == reflect.Bool:
		value.SetBool(true)
		return number == 1
	case value.Kind() == reflect.String:
		value.SetString(text)
	case value.Type() == reflect.TypeFor[[]string]():
		value.Set(reflect.ValueOf([]string{text}))
	case value.CanInt():
		value.SetInt(int64(number))
	case value.CanUint():
		value.SetUint(uint64(number))
	case value.CanFloat():
		value.SetFloat(float64(number))
	default:
		t.Fatalf("this test cannot set a %v", value.Type())
	}
	return true
}
