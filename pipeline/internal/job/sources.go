package job

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/symbolize"
)

// FindSources finds the files that a profile's lines are in.
func (j *Job) FindSources(p *profile.Profile, totals []profile.LineTotal) *symbolize.SourceFiles {
	wanted := map[string]symbolize.WantedSource{}
	want := func(line event.Line, in event.MethodID) {
		file, known := wanted[line.File]
		if !known {
			file.Built = j.Library.ModTime(p.Method(in).Origin.File)
		}
		file.LastLine = max(file.LastLine, line.Number)
		wanted[line.File] = file
	}
	for _, t := range totals {
		want(t.Line, t.Method)
	}
	// A function may have no code in its own file but what is inlined from others.
	for spent := range p.ByPosition() {
		if spent.At != nil {
			for _, call := range spent.At.Inlined {
				want(call.From, p.Nodes[spent.Node].Method)
			}
		}
	}
	return symbolize.FindSources(wanted, j.Settings.SourceDirs, j.Settings.Sharing.Read)
}
