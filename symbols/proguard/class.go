package proguard

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"emutrace/symbols/text"
)

type class struct {
	name, obfuscated, source string
	// By obfuscated name.
	methods, fields map[string][]*member
}

// original is a field or a method as it was.
type original struct {
	owner      string // if it was moved here from another class
	name       string
	descriptor string
}

// member is a field or a method of the obfuscated program.
type member struct {
	original
	residual string // its descriptor in the obfuscated program, if R8 changed its shape
	// synthesized means that R8 made it up, and outline that it did so to share code between methods.
	synthesized, outline bool
	// inlined holds the methods that were inlined directly into it.
	inlined []original
	// mayBeInlined means that its lines can also be read as inlined into the method that follows.
	mayBeInlined bool
}

// memberLine is "[1:3:]type [owner.]name[(arguments)[:10[:12]]] -> obfuscated".
type memberLine struct {
	member
	obfuscated string
	lines      string // "1:3:", in the obfuscated program
	// callSite means that it gives one original line, as the caller of inlined code does.
	callSite bool
	// isRange means that its original lines are spelled "10:12" or "10:10".
	isRange bool
}

// parseClass takes lines that [Open] has checked. It returns nil if they are those of another class.
func parseClass(content []byte, obfuscated string) *class {
	lines := text.NewReader(bytes.NewReader(content))
	header, _ := lines.Next()
	name, newName, _ := strings.Cut(string(bytes.TrimSpace(header)), arrow)
	if strings.TrimSpace(strings.TrimSuffix(newName, ":")) != obfuscated {
		return nil
	}
	c := &class{
		name: strings.TrimSpace(name), obfuscated: obfuscated,
		methods: map[string][]*member{}, fields: map[string][]*member{},
	}
	var last memberLine
	for raw, err := lines.Next(); err == nil; raw, err = lines.Next() {
		line := string(bytes.TrimSpace(raw))
		if comment, ok := strings.CutPrefix(line, "#"); ok {
			c.readMetadata(comment, &last)
		} else if next, ok := parseMember(line); ok {
			// Lines for the same code list what was inlined, and last the method that holds it.
			sameCode := next.lines != "" && next.lines == last.lines && next.obfuscated == last.obfuscated
			holdsLast := sameCode && next.callSite
			if holdsLast {
				next.inlined = []original{last.original}
			}
			// Old versions of R8 number each overload from 1, which looks the same but for the range.
			if !holdsLast || next.isRange {
				last.mayBeInlined = holdsLast
				c.add(last)
			}
			last = next
		}
	}
	c.add(last)
	return c
}

func (c *class) readMetadata(comment string, of *memberLine) {
	var metadata struct{ ID, FileName, Signature string }
	// R8 has also written these with single quotes.
	if !json.Valid([]byte(comment)) {
		comment = strings.ReplaceAll(comment, "'", `"`)
	}
	if json.Unmarshal([]byte(comment), &metadata) != nil {
		return // it is a plain comment
	}
	switch metadata.ID {
	case "sourceFile":
		if !strings.HasPrefix(metadata.FileName, "R8$$") {
			c.source = metadata.FileName
		}
	case "com.android.tools.r8.residualsignature":
		of.residual = metadata.Signature
	case "com.android.tools.r8.synthesized":
		of.synthesized = true
	case "com.android.tools.r8.outline":
		of.outline = true
	}
}

func (c *class) add(line memberLine) {
	members := c.fields
	if strings.HasPrefix(line.descriptor, "(") {
		members = c.methods
	}
	if line.owner == c.name {
		line.owner = ""
	}
	namesakes := members[line.obfuscated]
	i := slices.IndexFunc(namesakes, func(m *member) bool {
		return m.original == line.original && (line.residual == "" || m.residual == "" || m.residual == line.residual)
	})
	if i >= 0 {
		namesakes[i].join(line.member)
	} else if line.name != "" {
		members[line.obfuscated] = append(namesakes, &line.member)
	}
}

// join adds what another line says of the same member. R8 notes a method's properties only once.
func (m *member) join(other member) {
	m.residual = cmp.Or(other.residual, m.residual)
	m.synthesized = m.synthesized || other.synthesized
	m.outline = m.outline || other.outline
	m.mayBeInlined = m.mayBeInlined && other.mayBeInlined
	m.inlined = append(m.inlined, other.inlined...)
}

func parseMember(line string) (m memberLine, ok bool) {
	original, obfuscated, _ := strings.Cut(line, arrow)
	declaration := strings.TrimLeft(original, "0123456789:")
	m.lines = original[:len(original)-len(declaration)]
	m.obfuscated = strings.TrimSpace(obfuscated)
	result, declaration, ok := strings.Cut(declaration, " ")
	name, rest, isMethod := strings.Cut(strings.TrimSpace(declaration), "(")
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		m.owner, name = name[:dot], name[dot+1:]
	}
	m.name = name
	m.descriptor = descriptor(result)
	if isMethod {
		arguments, lines, _ := strings.Cut(rest, ")")
		first, second, isRange := strings.Cut(strings.TrimPrefix(lines, ":"), ":")
		m.callSite = first != "" && (!isRange || first == second)
		m.isRange = isRange
		var types strings.Builder
		for argument := range strings.SplitSeq(arguments, ",") {
			types.WriteString(descriptor(strings.TrimSpace(argument)))
		}
		m.descriptor = "(" + types.String() + ")" + m.descriptor
	}
	return m, ok && name != ""
}

var primitives = map[string]string{
	"": "", "void": "V", "boolean": "Z", "byte": "B", "char": "C",
	"short": "S", "int": "I", "long": "J", "float": "F", "double": "D",
}

// descriptor turns "java.lang.String[]" into "[Ljava/lang/String;".
func descriptor(javaType string) string {
	element := strings.TrimRight(javaType, "[]")
	code, isPrimitive := primitives[element]
	if !isPrimitive {
		code = "L" + strings.ReplaceAll(element, ".", "/") + ";"
	}
	return strings.Repeat("[", (len(javaType)-len(element))/2) + code
}
