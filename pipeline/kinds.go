package pipeline

import (
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/source"
	"emutrace/pipeline/internal/source/eventlog"
	"emutrace/pipeline/internal/source/hprof"
	"emutrace/pipeline/internal/source/ibex"
	"emutrace/pipeline/internal/source/qemulog"
	"emutrace/pipeline/internal/source/qemusystem"
	"emutrace/pipeline/internal/source/recording"
	"emutrace/pipeline/internal/source/renode"
	"emutrace/pipeline/internal/source/spike"
	"emutrace/pipeline/internal/source/tarmac"
	"emutrace/pipeline/internal/source/tracefile"
)

// kinds is every sort of trace that can be read.
var kinds = job.Kinds{
	Folder: &recording.Kind,
	Files: []*source.Kind{
		&tracefile.Kind, &hprof.Kind, &hprof.TextKind, &qemusystem.Kind, &qemulog.Kind,
		&ibex.Kind, &spike.Kind, &renode.BinaryKind, &renode.TextKind,
		&tarmac.Kind,
		&eventlog.Kind,
	},
}
