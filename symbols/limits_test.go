package symbols

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
)

func checkRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want+"; the limit is") {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestADexFileThatIsTooLargeIsRefused(t *testing.T) {
	_, err := ReadDex(bytes.NewReader(make([]byte, maxDexBytes+1)), maxDexBytes+1, "")
	checkRefusal(t, err, "the dex file is too large")
}

// dexWithMethods returns a file whose only class has its one method many times.
func dexWithMethods(count int) []byte {
	const classDataAt, method = 184, 216
	dex := appendDex(nil, 'a', 256)
	entry := bytes.Clone(dex[method : method+4])
	le.PutUint32(dex[classDataAt:], uint32(len(dex)))
	dex = binary.AppendUvarint(append(dex, 0, 0), uint64(count))
	const padding = 8 // a number is read as if it had the greatest length
	return slices.Concat(dex, []byte{0}, bytes.Repeat(entry, count), make([]byte, padding))
}

func TestADexMayReachTheLimitOfMethodsButNotPassIt(t *testing.T) {
	if dex, err := parseDex(dexWithMethods(maxDexMethods)); err != nil || len(dex) == 0 {
		t.Errorf("got %d methods and %v", len(dex), err)
	}
	_, err := parseDex(dexWithMethods(maxDexMethods + 1))
	checkRefusal(t, err, "too many functions")
}

func TestADexWhoseClassesShareTheirMembersIsRefused(t *testing.T) {
	const classCountAt, classesAt, class, classBytes, count = 96, 100, 160, 32, 200
	dex := dexWithMethods(count)
	le.PutUint32(dex[classCountAt:], count)
	le.PutUint32(dex[classesAt:], uint32(len(dex)))
	_, err := parseDex(append(dex, bytes.Repeat(dex[class:class+classBytes], count)...))
	checkRefusal(t, err, "its parts overlap")
}

func TestMiniDebugInfoThatUnpacksToTooMuchIsRefused(t *testing.T) {
	var packed bytes.Buffer
	packer, err := xz.NewWriter(&packed)
	if err != nil {
		t.Fatal(err)
	}
	const size = 100
	_, err = packer.Write(make([]byte, size))
	if err := cmp.Or(err, packer.Close()); err != nil {
		t.Fatal(err)
	}
	_, err = unpackXZ(packed.Bytes(), size-1)
	checkRefusal(t, err, "it unpacks to too much")
}
