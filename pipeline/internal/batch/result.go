package batch

import (
	"emutrace/pipeline/internal/job"
)

// Status is what became of a trace in a batch.
type Status string

// The statuses.
const (
	Converted Status = "converted"
	UpToDate  Status = "up-to-date"
	Failed    Status = "failed"
	Planned   Status = "planned" // it would be converted, but for DryRun
	// Skipped is a file that looks like a trace, was not named, and cannot be converted as asked.
	Skipped Status = "skipped"
)

// Result is the fate of one trace, or of an input that could not be opened.
type Result struct {
	Input  string `json:"input"`
	Member string `json:"member,omitempty"`
	Output string `json:"output,omitempty"`
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	// Summary is nil unless there is an output.
	*job.Summary
}

func skipped(path string, why error) Result {
	return Result{Input: path, Status: Skipped, Error: job.Blame(path, why).Error()}
}

func failed(r Result, err error) Result {
	r.Status = Failed
	r.Error = err.Error()
	r.Output = ""
	return r
}
