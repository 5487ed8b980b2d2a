package symbolize

import (
	"strings"
	"testing"

	"emutrace/pipeline/internal/diag"
)

func TestASymbolFileThatUnpacksToTooMuchIsRefused(t *testing.T) {
	u := &Unpacker{spoolDir: t.TempDir()}
	if _, err := u.copyOf(strings.NewReader("0123456789"), 9); diag.AsLimit(err) == nil {
		t.Errorf("got %v", err)
	}
}
