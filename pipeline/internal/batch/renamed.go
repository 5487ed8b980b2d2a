package batch

import (
	"context"
	"path/filepath"
	"slices"
)

// Ledgers finds the batches that files are outputs of. The zero value is ready.
type Ledgers struct {
	// byDir has, for each directory that was asked, the states of its batch by the paths of their outputs.
	byDir map[string]map[string]*State
}

// NoteRenamed tells the batch that wrote a file, if one did, that a draft with new names is about to replace it.
// The file then stays the batch's own, and stays up to date if it was.
func (ls *Ledgers) NoteRenamed(ctx context.Context, path, draft string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return err
	}
	for dir := path; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		relative, _ := filepath.Rel(dir, path) // both are absolute
		output := filepath.ToSlash(relative)
		if state := ls.statesIn(dir)[output]; state != nil && state.noteRenamed(&Ledger{Dir: dir}, output, draft) {
			return state.write(ctx, state.file)
		}
	}
	return nil
}

func (ls *Ledgers) statesIn(dir string) map[string]*State {
	if states, isRead := ls.byDir[dir]; isRead {
		return states
	}
	states := map[string]*State{}
	ledger := Ledger{Dir: dir}
	ledger.Read()
	for _, namesakes := range ledger.byInput {
		for _, state := range namesakes {
			for _, output := range slices.Concat(state.Outputs, state.Outdated) {
				if ledger.IsAsWritten(output) {
					states[output.Path] = state
				}
			}
		}
	}
	if ls.byDir == nil {
		ls.byDir = map[string]map[string]*State{}
	}
	ls.byDir[dir] = states
	return states
}

// noteRenamed lists both the file and its draft, as the process may be killed before one replaces the other.
func (s *State) noteRenamed(l *Ledger, path, draft string) (isOwn bool) {
	isFile := func(output Output) bool { return output.Path == path && l.IsAsWritten(output) }
	all := slices.Concat(s.Outputs, s.Outdated)
	i := slices.IndexFunc(all, isFile)
	if i < 0 {
		return false
	}
	before, after := all[i], all[i]
	after.Stamp = Stamp(draft)
	after.Checksum = Checksum(draft)
	s.Outdated = slices.DeleteFunc(s.Outdated, func(output Output) bool { return output.Path == path })
	s.Outdated = append(s.Outdated, before)
	if i < len(s.Outputs) {
		s.Outputs[i] = after
	} else {
		s.Outdated = append(s.Outdated, after)
	}
	return true
}
