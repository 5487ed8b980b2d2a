package tracefile

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/event"
)

// The keys that carry origins in the *version section. docs/formats.md describes
// them. A value is fields parted by commas; later releases may add fields.
const (
	originsKey     = "emutrace-origins"
	fileKey        = "emutrace-file-"
	methodKey      = "emutrace-method-"
	obfuscatedKey  = "emutrace-obfuscated-"
	originsVersion = "1"
)

// The letters of a method's traits. Its kind comes first.
const (
	kindLetters    = "jnk"
	insideTrait    = "i"
	linkedTrait    = "d" // dynamic linking has given it its name
	libraryTrait   = "l"
	unnamedTrait   = "u"
	plainTrait     = "c" // it has no signature, as in C
	interruptTrait = "x" // its frames begin interrupts
	inlinedTrait   = "e" // the compiler has expanded it in its callers
	placedTrait    = "p" // its class is the place that tells it from namesakes
)

func isOriginKey(o dmtrace.Option) bool {
	return o.Name == originsKey || slices.ContainsFunc([]string{fileKey, methodKey, obfuscatedKey},
		func(prefix string) bool { return strings.HasPrefix(o.Name, prefix) })
}

func joinFields(fields ...string) string {
	var value []byte
	for i, field := range fields {
		if i > 0 {
			value = append(value, ',')
		}
		for _, c := range []byte(field) {
			if c <= ' ' || c > '~' || strings.IndexByte("%,=*", c) >= 0 {
				value = fmt.Appendf(value, "%%%02X", c)
			} else {
				value = append(value, c)
			}
		}
	}
	return string(value)
}

// splitFields returns at least four fields.
func splitFields(value string) (fields []string, err error) {
	fields = append(strings.Split(value, ","), "", "", "")
	for i := 0; i < len(fields) && err == nil; i++ {
		fields[i], err = url.PathUnescape(fields[i])
	}
	return fields, err
}

func traits(m *event.Method) string {
	letters := kindLetters[m.Kind : m.Kind+1]
	add := func(letter string, has bool) {
		if has {
			letters += letter
		}
	}
	add(insideTrait, m.Origin.Inside)
	add(libraryTrait, m.Library)
	add(unnamedTrait, m.Unnamed)
	add(plainTrait, m.Signature == "")
	add(linkedTrait, m.Origin.Linked)
	add(placedTrait, m.PlacedClass() != m.Class)
	add(interruptTrait, m.Interrupt)
	add(inlinedTrait, m.Inlined)
	return letters
}

// originOptions returns the keys for the methods of some lines.
func originOptions(lines []dmtrace.Method, methods []event.Method, withPlaces bool) []dmtrace.Option {
	var files, options []dmtrace.Option
	option := func(name string, fields ...string) dmtrace.Option {
		return dmtrace.Option{Name: name, Value: joinFields(fields...)}
	}
	numbers := map[string]string{} // by a file's path and build id
	for i, m := range methods {
		id := fmt.Sprintf("%#x", lines[i].ID)
		if withPlaces && m.Origin.File != "" {
			file := strings.TrimSuffix(joinFields(m.Origin.File, m.Origin.BuildID), ",")
			if numbers[file] == "" {
				numbers[file] = strconv.Itoa(len(numbers) + 1)
				files = append(files, dmtrace.Option{Name: fileKey + numbers[file], Value: file})
			}
			offset := fmt.Sprintf("%#x", m.Origin.Offset)
			fields := []string{traits(&m), numbers[file], offset}
			if m.LocalTo != "" {
				fields = append(fields, m.LocalTo)
			}
			options = append(options, option(methodKey+id, fields...))
		} else if withPlaces && (m.Kind != event.Java || m.Interrupt) {
			options = append(options, option(methodKey+id, traits(&m)))
		}
		if was := m.Obfuscated; was != (event.Label{}) {
			options = append(options, option(obfuscatedKey+id, was.Class, was.Name, was.Signature, was.Source))
		}
	}
	if len(options) == 0 {
		return nil
	}
	return slices.Concat([]dmtrace.Option{option(originsKey, originsVersion)}, files, options)
}

// origins is a key's options, by name.
type origins map[string]string

func readOrigins(key *dmtrace.Key) (origins, error) {
	if version := key.Option(originsKey); version != "" && version != originsVersion {
		return nil, fmt.Errorf("its origins have version %.20q, from a later emutrace; this one reads version %s",
			version, originsVersion)
	}
	o := origins{}
	for _, option := range key.Options {
		o[option.Name] = option.Value
	}
	return o, nil
}

// restore gives a method what its line cannot hold.
func (o origins) restore(m *event.Method, line dmtrace.Method) error {
	id := fmt.Sprintf("%#x", line.ID)
	if value := o[obfuscatedKey+id]; value != "" {
		was, err := splitFields(value)
		if err != nil {
			return fmt.Errorf("the key %s%s is corrupt: %w", obfuscatedKey, id, err)
		}
		m.Obfuscated = event.Label{Class: was[0], Name: was[1], Signature: was[2], Source: was[3]}
	}
	if value := o[methodKey+id]; value != "" && !o.restorePlace(m, line.Class, value) {
		return fmt.Errorf("the key %s%s is corrupt: %.60q", methodKey, id, value)
	}
	return nil
}

func (o origins) restorePlace(m *event.Method, class, value string) bool {
	fields, err := splitFields(value)
	kind := strings.IndexByte(kindLetters, value[0])
	if err != nil || kind < 0 {
		return false
	}
	has := func(trait string) bool { return strings.Contains(fields[0], trait) }
	m.Kind = event.Kind(kind)
	m.Library, m.Unnamed = has(libraryTrait), has(unnamedTrait)
	m.Interrupt = has(interruptTrait)
	m.Inlined = has(inlinedTrait)
	if has(plainTrait) {
		m.Signature = ""
	}
	if has(placedTrait) {
		m.SetPlace(class)
	}
	if fields[1] == "" {
		return true
	}
	file, err := splitFields(o[fileKey+fields[1]])
	offset, offsetErr := strconv.ParseUint(fields[2], 0, 64)
	m.Origin = event.Origin{File: file[0], BuildID: file[1], Offset: offset, Inside: has(insideTrait)}
	m.Origin.Linked = has(linkedTrait)
	m.LocalTo = fields[3]
	if has(placedTrait) {
		m.Class = path.Base(m.Origin.File)
	}
	return err == nil && offsetErr == nil && file[0] != ""
}
