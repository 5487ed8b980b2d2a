//go:build !linux

package record

// User-mode QEMU runs Linux programs only on Linux.

func descriptorLimit() int { return 256 }

func limitDescriptors(int, int) {}
