package acceptance

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var hprofTags = map[string]string{
	"UTF8": "01", "LOAD_CLASS": "02", "FRAME": "04", "TRACE": "05", "ALLOC_SITES": "06", "HEAP_SUMMARY": "07",
	"START_THREAD": "0a", "END_THREAD": "0b", "HEAP_DUMP": "0c", "CPU_SAMPLES": "0d", "CONTROL_SETTINGS": "0e",
	"HEAP_DUMP_SEGMENT": "1c", "HEAP_DUMP_END": "2c",
}

func byTag(counts map[string]uint64) string {
	var pairs []string
	for tag, count := range counts {
		number := strings.TrimPrefix(hprofTags[tag]+strings.TrimLeft(tag, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_8"), "0x")
		pairs = append(pairs, fmt.Sprintf("%s:%d", number, count))
	}
	return strings.Join(slices.Sorted(slices.Values(pairs)), " ")
}

func TestPublicHprofFilesAreReadWithTheirCounts(t *testing.T) {
	for _, row := range publicRows(t, "Binary hprof") {
		d := info(t, shared(t, "public/"+row[0]))
		got := []string{d.Version, fmt.Sprint(d.Hprof.IDSize), byTag(d.Hprof.Records), "-", "-"}
		if d.Hprof.Heap != nil {
			got[3] = byTag(d.Hprof.Heap.Records)
		}
		if d.Time > 0 {
			got[4] = fmt.Sprintf("(%d, %d, %d)", d.Hprof.DeclaredSamples, d.Hprof.SampledTraces, d.Time)
		}
		row[5] = row[5][max(strings.LastIndex(row[5], "("), 0):] // the latest samples count
		if !slices.Equal(got, row[1:6]) || d.Streams[0].Damage != "" {
			t.Errorf("%s: got %q, want %q", row[0], got, row[1:6])
		}
	}
	accented := info(t, shared(t, "public/jdk-text-cpu-samples-non-ascii.hprof.txt"))
	generated := info(t, shared(t, "public/generated/jdk8-cpu-samples.hprof.txt"))
	if accented.Time != 266 || generated.Time != 162 {
		t.Errorf("the text files have %d and %d samples", accented.Time, generated.Time)
	}
}

func TestSamplesOfLongAreSharedOneToTwoToThree(t *testing.T) {
	file := convert(t, recording(t, "long"), append(symbolsOf(t, "long"), "--format", "hprof")...)
	samples := map[string]float64{}
	for _, f := range report(t, file).Functions {
		samples[f.Name] = float64(f.Inclusive)
	}
	for phase, ratio := range map[string]float64{"phase_two": 2, "phase_three": 3} {
		if got := samples[phase] / samples["phase_one"]; !(math.Abs(got/ratio-1) < 0.001) {
			t.Errorf("%s has %v times the samples of phase_one", phase, got)
		}
	}
}

// declaredFields reads a heap dump by itself, and returns the fields of each class.
// It fails if a class, a field or a heap has a name that is not among the strings.
func declaredFields(t *testing.T, file []byte) map[string][]string {
	t.Helper()
	idSize, rest := int(file[22]), file[31:]
	take := func(n int) (taken []byte) {
		taken, rest = rest[:n], rest[n:]
		return taken
	}
	u4 := func() int { return int(binary.BigEndian.Uint32(take(4))) }
	u2 := func() int { return int(binary.BigEndian.Uint16(take(2))) }
	valueSize := func() int {
		return map[byte]int{2: idSize, 4: 1, 5: 2, 6: 4, 7: 8, 8: 1, 9: 2, 10: 4, 11: 8}[take(1)[0]]
	}
	texts, classes, fields := map[string]string{}, map[string]string{}, map[string][]string{}
	text := func() string {
		name, defined := texts[string(take(idSize))]
		if !defined {
			t.Fatal("a string id does not resolve")
		}
		return name
	}
	readHeapItem := func() {
		tag := take(1)[0]
		if tag == 0xfe {
			take(4)
			text()
			return
		}
		switch id := take(idSize); tag {
		case 0x20:
			take(8 + 6*idSize)
			for range u2() {
				take(2)
				take(valueSize())
			}
			for _, valued := range []int{1, 0} {
				for range u2() {
					class := classes[string(id)]
					fields[class] = append(fields[class], text())
					take(valued * valueSize())
				}
			}
		case 0x21:
			take(4 + idSize)
			take(u4())
		case 0x22:
			take(4)
			take((u4() + 1) * idSize)
		case 0x23:
			take(4)
			take(u4() * valueSize())
		default:
			take(map[byte]int{0x01: idSize, 0x02: 8, 0x03: 8, 0x04: 4, 0x06: 4, 0x08: 8, 0x8e: 8}[tag])
		}
	}
	for len(rest) > 0 {
		tag, length := take(5)[0], u4()
		after := rest[length:]
		switch tag {
		case 0x01:
			id := string(take(idSize))
			texts[id] = string(take(length - idSize))
		case 0x02:
			id := string(take(8 + idSize)[4:][:idSize])
			classes[id] = text()
		case 0x0c, 0x1c:
			for len(rest) > len(after) {
				readHeapItem()
			}
		}
		rest = after
	}
	return fields
}

func renameDump(t *testing.T, dump, mapping string) (renamed string) {
	t.Helper()
	renamed = filepath.Join(t.TempDir(), "renamed.hprof")
	run(t, "emutrace", "resym", dump, "--mapping", mapping, "-o", renamed)
	before, after := info(t, dump), info(t, renamed)
	if after.Version != before.Version || !maps.Equal(after.Hprof.Heap.Records, before.Hprof.Heap.Records) ||
		after.Hprof.Heap.Bytes != before.Hprof.Heap.Bytes {
		t.Errorf("the objects were %v and are %v", before.Hprof.Heap.Records, after.Hprof.Heap.Records)
	}
	return renamed
}

func TestRenamedAndroidDumpStaysWhole(t *testing.T) {
	mapping := filepath.Join(t.TempDir(), "mapping.txt")
	// The second class would be renamed again if the mapping were applied twice.
	must(t, os.WriteFile(mapping,
		[]byte("my.Text -> java.lang.String:\n    int length -> count\nmy.Other -> my.Text:\n"), 0o666))
	renamed := renameDump(t, renameDump(t, shared(t, "public/android-1.0.3-heap-dialer.hprof"), mapping), mapping)
	fields := declaredFields(t, read(t, renamed))
	if !slices.Contains(fields["my.Text"], "length") ||
		!slices.Contains(fields["java.lang.AbstractStringBuilder"], "count") {
		t.Errorf("String has %q and AbstractStringBuilder %q", fields["my.Text"],
			fields["java.lang.AbstractStringBuilder"])
	}
	converted := filepath.Join(t.TempDir(), "converted.hprof")
	run(t, "hprof-conv", renamed, converted)
	if d := info(t, converted); d.Version != "1.0.2" || d.Hprof.Heap.Instances != 24612 {
		t.Errorf("hprof-conv has made %s with %d instances", d.Version, d.Hprof.Heap.Instances)
	}
}

func TestDumpOfAnObfuscatedProgramGetsItsNamesBack(t *testing.T) {
	need(t, "javac", "jmap", "proguard")
	source, err := filepath.Abs("testdata/Heap.java")
	must(t, err)
	t.Chdir(t.TempDir())
	run(t, "javac", "--release", "8", "-d", "classes", source)
	run(t, "proguard",
		"-injars classes -outjars small.jar -printmapping mapping.txt -dontwarn -dontoptimize -dontshrink "+
			"-keep class demo.Heap { public static void main(...); }")
	run(t, "java", "-cp", "small.jar", "demo.Heap", "heap.hprof")
	fields := declaredFields(t, read(t, "heap.hprof"))
	if fields["demo/Order"] != nil || info(t, "heap.hprof").Hprof.IDSize != 8 {
		t.Fatal("the dump is not obfuscated, or has narrow ids")
	}
	renamed := renameDump(t, "heap.hprof", "mapping.txt")
	fields = declaredFields(t, read(t, renamed))
	order, customer := fields["demo/Order"], fields["demo/Customer"]
	if !slices.Contains(order, "cents") || !slices.Contains(order, "customer") || !slices.Contains(customer, "name") {
		t.Errorf("got the fields %q and %q", order, customer)
	}
	listing := fmt.Sprint(info(t, renamed).Hprof.Heap.Largest)
	if !strings.Contains(listing, "{demo.Order 1000 ") || !strings.Contains(listing, "{demo.Order[] 1 ") {
		t.Errorf("got %.600s", listing)
	}
}
