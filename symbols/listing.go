package symbols

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
)

// JavaMethod is a method that has bytecode in a dex file.
type JavaMethod struct {
	Offset uint32 // of its bytecode, from the dex header
	Size   uint32 // of its bytecode, in bytes
	Name
	Source string // "" if unknown
	Line   int    // -1 if unknown
}

const noSource = "(none)"

// String returns the method's line in a listing.
func (m JavaMethod) String() string {
	return fmt.Sprintf("0x%08x %d %s %s %s %s %d",
		m.Offset, m.Size, m.Class, m.Method, m.Signature, cmp.Or(m.Source, noSource), m.Line)
}

// Dex is the methods of one dex file, in order of offset.
type Dex []JavaMethod

// sort is stable. It sorts small keys, as moving methods about takes several times as long.
func (d Dex) sort() {
	keys := make([]uint64, len(d))
	for i := range d {
		keys[i] = uint64(d[i].Offset)<<32 | uint64(i)
	}
	slices.Sort(keys)
	unsorted := slices.Clone(d)
	for i, key := range keys {
		d[i] = unsorted[uint32(key)]
	}
}

// Len returns the number of methods.
func (d Dex) Len() int { return len(d) }

func (d Dex) search(offset uint64) (int, bool) {
	return slices.BinarySearchFunc(d, offset, func(m JavaMethod, offset uint64) int {
		return cmp.Compare(uint64(m.Offset), offset)
	})
}

// At returns the method whose bytecode starts at offset.
func (d Dex) At(offset uint64) (JavaMethod, bool) {
	if i, found := d.search(offset); found {
		return d[i], true
	}
	return JavaMethod{}, false
}

// Covers reports whether offset lies in some method's bytecode, or in the header
// just before it. No other method of the same build can start there.
func (d Dex) Covers(offset uint64) bool {
	i, _ := d.search(offset)
	inHeader := i < len(d) && uint64(d[i].Offset) <= offset+codeHeaderBytes
	return inHeader || i > 0 && offset < uint64(d[i-1].Offset)+uint64(d[i-1].Size)+codeHeaderBytes
}

// Listing is the output of dexlist: methods by the host path of their jar or apk.
type Listing map[string]Dex

// Len returns the number of methods.
func (l Listing) Len() (methods int) {
	for _, dex := range l {
		methods += dex.Len()
	}
	return methods
}

// ReadListing reads the output of dexlist. Lines may be in any order.
func ReadListing(r io.Reader) (Listing, error) {
	listing := Listing{}
	file := ""
	err := eachLine(r, func(line string) error {
		if name, ok := strings.CutPrefix(line, "#"); ok {
			file = strings.ReplaceAll(strings.TrimSpace(name), `\`, "/")
			return nil
		}
		method, ok := parseListingLine(line)
		if !ok {
			return fmt.Errorf("not dexlist output: "+
				"want offset, size, class, name, signature, file and line, got %.60q", line)
		}
		if file == "" {
			return errors.New("a function comes before the #PATH line that names its jar")
		}
		listing[file] = append(listing[file], method)
		return nil
	})
	for _, dex := range listing {
		dex.sort()
	}
	return listing, err
}

func parseListingLine(line string) (JavaMethod, bool) {
	var fields [5]string
	for i := range fields {
		fields[i], line = cutField(line)
	}
	// The source file's name may hold spaces, or be empty.
	lineStart := strings.LastIndexAny(line, " \t") + 1
	offset, offsetErr := strconv.ParseUint(fields[0], 0, 32)
	size, sizeErr := strconv.ParseUint(fields[1], 10, 32)
	number, numberErr := strconv.ParseInt(line[lineStart:], 10, 32)
	m := JavaMethod{
		Offset: uint32(offset), Size: uint32(size), Name: Name{fields[2], fields[3], fields[4]},
		Source: strings.TrimSpace(line[:lineStart]), Line: int(number),
	}
	if m.Source == noSource {
		m.Source = ""
	}
	return m, offsetErr == nil && sizeErr == nil && numberErr == nil && strings.HasPrefix(m.Signature, "(")
}

// Find returns the methods of a guest file: those of the host path that shares
// the longest ending with it, if that is at least the file's name and no other
// path does as well.
func (l Listing) Find(guestPath string) Dex {
	for _, wanted := range dexSpellings(guestPath) {
		var best Dex
		bestShared := 0
		for hostPath, dex := range l {
			switch shared := sharedEnding(hostPath, wanted); {
			case shared > bestShared:
				best, bestShared = dex, shared
			case shared == bestShared && !slices.Equal(best, dex):
				best = nil
			}
		}
		if best != nil {
			return best
		}
	}
	return nil
}

// sharedEnding counts the elements at the end of two paths that are equal.
func sharedEnding(a, b string) (n int) {
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	for n < min(len(as), len(bs)) && as[len(as)-1-n] == bs[len(bs)-1-n] {
		n++
	}
	return n
}

// dexSpellings returns the paths that may hold a guest file's bytecode: a
// preoptimized build maps core.odex for core.jar.
func dexSpellings(guestPath string) []string {
	if stem, ok := strings.CutSuffix(guestPath, ".odex"); ok {
		return []string{guestPath, stem + ".jar", stem + ".apk"}
	}
	return []string{guestPath}
}

// DexFile returns the guest file that a mapping of bytecode stands for:
// "/data/app/shop.jar" for "/data/dalvik-cache/data@app@shop.jar@classes.dex".
// A further dex file of an archive is "/data/app/shop.apk!classes2.dex".
func DexFile(mappedPath string) string {
	mappedPath = strings.TrimSuffix(mappedPath, " (deleted)")
	name := path.Base(mappedPath)
	if !strings.Contains(name, "@") || !strings.Contains(mappedPath, "dalvik-cache/") {
		return mappedPath
	}
	file := "/" + strings.ReplaceAll(name, "@", "/")
	archive, member := path.Dir(file), path.Base(file)
	switch {
	case !strings.HasPrefix(member, "classes") || path.Ext(archive) == "":
		return file
	case member == "classes.dex":
		return archive
	}
	return archive + "!" + member
}
