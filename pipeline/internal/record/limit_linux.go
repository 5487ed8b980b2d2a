package record

import (
	"math"

	"golang.org/x/sys/unix"
)

func descriptorLimit() int {
	limit := unix.Rlimit{Cur: math.MaxInt32}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // then there is none
	return int(min(limit.Cur, math.MaxInt32))
}

func limitDescriptors(pid, count int) {
	limit := unix.Rlimit{Cur: uint64(count), Max: uint64(count)}
	_ = unix.Prlimit(pid, unix.RLIMIT_NOFILE, &limit, nil) // it has usually ended
}
