//go:build !unix

package debuginfo

import "io"

func mapFile(io.ReaderAt) (content []byte, unmap func()) { return nil, func() {} }
