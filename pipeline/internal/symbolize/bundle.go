package symbolize

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"

	"emutrace/symbols/proguard"
)

// mappingInBundle is where the Android Gradle plugin puts the mapping in an .aab.
const mappingInBundle = "BUNDLE-METADATA/com.android.tools.build.obfuscation/proguard.map"

// readMapping indexes a mapping, or the one in an app bundle.
func (l *Library) readMapping(f File) (*proguard.Mapping, error) {
	const zipMagic = "PK\x03\x04"
	var head [len(zipMagic)]byte
	if _, err := f.ReadAt(head[:], 0); err == nil && string(head[:]) == zipMagic {
		defer f.Close()
		unpacked, err := l.unbundle(f)
		if err != nil {
			return nil, err
		}
		f = unpacked
	}
	l.mappingFile = f
	return proguard.Open(f)
}

func (l *Library) unbundle(f File) (File, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	bundle, err := zip.NewReader(f, info.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, fmt.Errorf("not a readable app bundle: %w", err)
	}
	member, err := bundle.Open(mappingInBundle)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it holds no mapping, as only the .aab of a minified build does; " +
			"give the build's mapping.txt")
	}
	if err != nil {
		return nil, err
	}
	defer member.Close()
	return l.sharing.Unpacker.copyOf(member, maxUnpackedBytes)
}
