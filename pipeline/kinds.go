package pipeline

import (
	"emutrace/pipeline/internal/format/eventlog"
	"emutrace/pipeline/internal/format/hprof"
	"emutrace/pipeline/internal/format/pprof"
	"emutrace/pipeline/internal/format/tracefile"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/input/qemu"
	"emutrace/pipeline/internal/input/qtrace"
	"emutrace/pipeline/internal/input/simulator"
	"emutrace/pipeline/internal/job"
)

// kinds is every sort of trace that can be read.
var kinds = job.Kinds{
	Folder: &qtrace.Kind,
	Files: []*input.Kind{
		&tracefile.Kind, &hprof.Kind, &hprof.TextKind, &input.StoredRun, &input.ExecutionText, &pprof.Kind,
		&qemu.BoardLog, &qemu.UserLog,
		&simulator.Ibex, &simulator.Spike, &simulator.RenodeBinary, &simulator.RenodeText,
		&simulator.Tarmac,
		&eventlog.Kind,
	},
}
