//go:build !linux

package archive

import (
	"context"
	"os"
)

func openFIFO(ctx context.Context, name string) (*os.File, error) { return openInBackground(ctx, name) }
