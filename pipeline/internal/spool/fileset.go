package spool

import (
	"io/fs"
	"os"
	"slices"
	"sync"
)

// FileSet is a set of regular files by their identity, whatever links lead to them.
// The zero FileSet is empty. It is safe for concurrent use.
type FileSet struct {
	mu      sync.Mutex
	paths   map[string]bool
	byInode map[uint64][]fs.FileInfo
}

// Add adds the files at the paths. What does not exist is left out.
func (s *FileSet) Add(paths ...string) {
	for _, path := range paths {
		if !s.isNew(path) {
			continue
		}
		if info, err := os.Stat(path); err == nil {
			s.AddInfo(info)
		}
	}
}

func (s *FileSet) isNew(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.paths[path] {
		return false
	}
	if s.paths == nil {
		s.paths = map[string]bool{}
	}
	s.paths[path] = true
	return true
}

// AddInfo adds a file that has no path, such as standard input.
func (s *FileSet) AddInfo(info fs.FileInfo) {
	if !info.Mode().IsRegular() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byInode == nil {
		s.byInode = map[uint64][]fs.FileInfo{}
	}
	s.byInode[inode(info)] = append(s.byInode[inode(info)], info)
}

// Has reports whether a path leads to a file in the set.
func (s *FileSet) Has(path string) bool {
	info, err := os.Stat(path)
	return err == nil && s.HasInfo(info)
}

// HasInfo reports whether a file is in the set.
func (s *FileSet) HasInfo(info fs.FileInfo) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	isSame := func(known fs.FileInfo) bool { return os.SameFile(known, info) }
	return slices.ContainsFunc(s.byInode[inode(info)], isSame)
}
