package batch

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// birthOf returns a mark that a directory keeps when it is moved and that no other has, or "".
// The inode alone would not do, as a new directory often gets that of a deleted one.
func birthOf(dir string) string {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_INO|unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return ""
	}
	return fmt.Sprintf("%d@%d.%09d", stat.Ino, stat.Btime.Sec, stat.Btime.Nsec)
}
