package symbolize

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// sourcePlace is where a source file is now. Its path is "" if that is not known.
type sourcePlace struct {
	path        string
	info        os.FileInfo
	isAmbiguous bool
}

// move says that what was built under a prefix is now in a directory.
type move struct{ prefix, dir string }

// candidate is a file in a directory whose path ends as a wanted name does.
type candidate struct {
	sourcePlace
	move
	shared int // how many parts of the two paths agree, from their ends
}

// locate prefers a file at its own path, unless that has changed since the build.
func locate(wanted map[string]WantedSource, dirs []string) map[string]sourcePlace {
	places := map[string]sourcePlace{}
	candidates := map[string]candidate{}
	for name, w := range wanted {
		own := placeAt(name)
		places[name] = own
		if own.path != "" && !w.isOlderThan(own.info) {
			continue
		}
		if c := longestTail(name, dirs); c.path != "" {
			candidates[name] = c
		}
	}
	e := weigh(candidates)
	for name, c := range candidates {
		if e.supports(name, c) {
			places[name] = c.sourcePlace
		} else if places[name].path == "" {
			places[name] = sourcePlace{isAmbiguous: true}
		}
	}
	return places
}

// placeAt takes only a regular file that has a size. Those that the kernel makes up have none, and may block.
func placeAt(name string) sourcePlace {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return sourcePlace{}
	}
	return sourcePlace{path: name, info: info}
}

func longestTail(name string, dirs []string) candidate {
	parts := split(name)
	for start := range parts {
		for _, dir := range dirs {
			whole, _ := filepath.Abs(filepath.Join(dir, path.Join(parts[start:]...))) // "" is found nowhere
			if found := placeAt(whole); found.path != "" {
				return candidate{found, move{path.Join(parts[:start]...), dir}, sharedTail(parts, split(whole))}
			}
		}
	}
	return candidate{}
}

// split returns the parts of a path of any system. None leads out of a directory.
func split(name string) []string {
	return strings.Split(path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:], "/")
}

func sharedTail(a, b []string) int {
	shared := 0
	for shared < min(len(a), len(b)) && a[len(a)-1-shared] == b[len(b)-1-shared] {
		shared++
	}
	return shared
}

// evidence is what all candidates say of each.
type evidence struct {
	candidates map[string]candidate
	votes      map[move]int
	mostVotes  map[string]int      // by directory
	claims     map[string][]string // the names that would have a path
}

func weigh(candidates map[string]candidate) evidence {
	e := evidence{candidates, map[move]int{}, map[string]int{}, map[string][]string{}}
	for name, c := range candidates {
		e.votes[c.move]++
		e.mostVotes[c.dir] = max(e.mostVotes[c.dir], e.votes[c.move])
		e.claims[c.path] = append(e.claims[c.path], name)
	}
	return e
}

// supports refuses a file that another name fits as well, and one that shares only
// its base name while more files say that its directory came from elsewhere.
func (e evidence) supports(name string, c candidate) bool {
	if c.shared == 1 && e.votes[c.move] < e.mostVotes[c.dir] {
		return false
	}
	return !slices.ContainsFunc(e.claims[c.path], func(other string) bool {
		rival := e.candidates[other]
		fitsAsWell := cmp.Or(rival.shared-c.shared, e.votes[rival.move]-e.votes[c.move]) >= 0
		return fitsAsWell && !slices.Equal(split(other), split(name))
	})
}

// ShortNames returns, for each name, the shortest end of its path that no other has.
func ShortNames(names []string) map[string]string {
	namesakes := map[string][][]string{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		parts := split(name)
		base := parts[len(parts)-1]
		namesakes[base] = append(namesakes[base], parts)
	}
	short := map[string]string{}
	for _, name := range names {
		parts := split(name)
		length := 1
		for _, other := range namesakes[parts[len(parts)-1]] {
			if !slices.Equal(other, parts) {
				length = max(length, sharedTail(parts, other)+1)
			}
		}
		short[name] = path.Join(parts[max(len(parts)-length, 0):]...)
	}
	return short
}
