package symbolize

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"emutrace/pipeline/option"
)

func openBundle(t *testing.T, member string) (*Library, error) {
	t.Helper()
	var content bytes.Buffer
	w := zip.NewWriter(&content)
	path := filepath.Join(t.TempDir(), "app.aab")
	files := fstest.MapFS{member: {Data: []byte("shop.Cart -> a.a:\n")}}
	if err := errors.Join(w.AddFS(files), w.Close(), os.WriteFile(path, content.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return Open(t.Context(), option.Symbols{Mapping: path}, Sharing{})
}

func TestMappingInABundle(t *testing.T) {
	l, err := openBundle(t, mappingInBundle)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if got := l.Mapping().Class("a.a"); got != "shop.Cart" {
		t.Errorf("got %s", got)
	}
}

func TestBundleWithoutAMapping(t *testing.T) {
	if _, err := openBundle(t, "base/manifest"); err == nil || !strings.Contains(err.Error(), "holds no mapping") {
		t.Errorf("got %v", err)
	}
}
