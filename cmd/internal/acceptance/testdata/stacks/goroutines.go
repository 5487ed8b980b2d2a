// Goroutines walk as walk.h does, while their stacks grow and shrink, the collector
// preempts them, and they recover from panics.
package main

import (
	"runtime"
	"sync"
	"syscall"
)

const maxDepth = 24

type walker struct {
	seed  uint32
	marks int
	path  [maxDepth + 4]byte
}

func (w *walker) below(limit uint32) uint32 {
	w.seed = w.seed*1664525 + 1013904223
	return w.seed >> 16 % limit
}

//go:noinline
func mark(w *walker, depth int) {
	w.marks--
	w.path[depth+1] = '\n'
	if _, err := syscall.Write(1, w.path[:depth+2]); err != nil {
		syscall.Exit(1)
	}
}

// disturb takes up room, so that the stack has to grow.
//
//go:noinline
func disturb(w *walker, depth int) byte {
	var room [1500]byte
	switch choice := w.below(60); {
	case choice == 0:
		runtime.GC()
	case choice < 20:
		runtime.Gosched()
	case choice < 40:
		// Only a signal can preempt this loop.
		for i := range 3000 {
			room[i%len(room)] += byte(i)
		}
	default:
		panic(depth)
	}
	return room[depth]
}

//go:noinline
func left(w *walker, depth int) {
	w.path[depth] = 'l'
	for w.marks > 0 {
		switch choice := w.below(16); {
		case choice < 4:
			return
		case choice < 8 || depth >= maxDepth:
			mark(w, depth)
		case choice < 10:
			disturb(w, depth)
			mark(w, depth)
		case choice < 13:
			left(w, depth+1)
		default:
			right(w, depth+1)
			mark(w, depth)
		}
	}
}

// right stops some of the panics under it, and the outermost stops all.
//
//go:noinline
func right(w *walker, depth int) {
	w.path[depth] = 'r'
	if depth == 1 || w.below(3) > 0 {
		defer func() { _ = recover() }()
	}
	mark(w, depth)
	if depth < maxDepth && w.below(4) == 0 {
		right(w, depth+1)
	}
	left(w, depth+1)
}

//go:noinline
func even_fiber(w *walker, done *sync.WaitGroup) {
	w.path[0] = 'e'
	for w.marks > 0 {
		right(w, 1)
	}
	done.Done()
}

//go:noinline
func odd_fiber(w *walker, done *sync.WaitGroup) {
	w.path[0] = 'o'
	for w.marks > 0 {
		right(w, 1)
	}
	done.Done()
}

func main() {
	runtime.GOMAXPROCS(4)
	var done sync.WaitGroup
	for i := range uint32(24) {
		done.Add(2)
		go even_fiber(&walker{seed: 2 * i, marks: 50}, &done)
		go odd_fiber(&walker{seed: 2*i + 1, marks: 50}, &done)
	}
	done.Wait()
}
