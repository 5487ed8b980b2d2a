package symbolize

import (
	"fmt"
	"io/fs"
	"os"
)

// executedFile is a program that a recorded one has executed, as it was then.
type executedFile struct {
	hostPath string
	info     fs.FileInfo
}

// AddExecuted reads a program's symbols, and returns its name in the trace. That is its path, with a number after it
// if another file has had that path before, as when a script builds and runs one test after another.
func (l *Library) AddExecuted(hostPath string) (file string) {
	info, err := os.Stat(hostPath)
	if err != nil {
		return hostPath
	}
	if first, err := os.Stat(l.programPath); err == nil && os.SameFile(info, first) {
		file, _ = l.Program()
		return file
	}
	file = hostPath
	for number := 2; l.executed[file].info != nil; number++ {
		if was := l.executed[file].info; os.SameFile(was, info) && was.ModTime().Equal(info.ModTime()) {
			return file
		}
		file = fmt.Sprintf("%s (%d)", hostPath, number)
	}
	l.executed[file] = executedFile{hostPath, info}
	l.object(file)
	return file
}

// ProgramPath returns where the host has the first program.
func (l *Library) ProgramPath() string { return l.lastingPath(l.programPath) }
