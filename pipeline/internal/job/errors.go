package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/diag"
	"emutrace/qtrace"
)

// UsageError is a mistake in the options or arguments, found before any work is done.
type UsageError struct {
	Problem string
}

func (e *UsageError) Error() string { return e.Problem }

// Usagef returns a [*UsageError].
func Usagef(format string, args ...any) error { return &UsageError{fmt.Sprintf(format, args...)} }

const salvageAdvice = "--salvage converts what is there"

// Blame puts the job's name on an error that its input caused.
func (j *Job) Blame(err error) error { return Blame(j.Name, err) }

// Classify makes damage or a limit known to [errors.As], for an error that may not be the input's fault.
func (j *Job) Classify(err error) error { return withFault(err, faultOf(j.Name, err, "")) }

// CanSalvage reports whether salvaging gets past an error of reading.
func (j *Job) CanSalvage(err error) bool {
	if j.Kind.CanSalvage != nil {
		return j.Kind.CanSalvage(err)
	}
	return diag.IsDamage(err) || errors.Is(err, io.ErrUnexpectedEOF)
}

// BlameRead is Blame for an error of reading. It offers --salvage if that would help.
func (j *Job) BlameRead(err error) error {
	if j.Salvage || !j.CanSalvage(err) {
		return j.Blame(err)
	}
	return blame(j.Name, err, salvageAdvice)
}

// Blame puts an input's name on an error that it caused.
func Blame(name string, err error) error { return blame(name, err, "") }

func blame(name string, err error, wayOut string) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	named := fmt.Errorf("%s: %w", name, err)
	if stream, ok := errors.AsType[*qtrace.StreamError](err); ok {
		named = fmt.Errorf("%s%c%w", name, filepath.Separator, err)
		name = filepath.Join(name, string(stream.Stream))
	}
	if wayOut != "" {
		named = fmt.Errorf("%w; %s", named, wayOut)
	}
	return withFault(named, faultOf(name, err, wayOut))
}

// faultOf returns err as a [*diag.Limit] or a [*diag.Damage], or nil if it is neither.
// This is the one place that translates the errors of the public packages.
func faultOf(file string, err error, wayOut string) error {
	if limit := diag.AsLimit(err); limit != nil {
		limit.File = file
		return limit
	}
	if errors.Is(err, qtrace.ErrLimit) {
		return &diag.Limit{File: file, What: err.Error()}
	}
	isDamage := diag.IsDamage(err) || slices.ContainsFunc(signsOfDamage, func(sign error) bool {
		return errors.Is(err, sign)
	})
	if isDamage {
		return &diag.Damage{File: file, Err: err, WayOut: wayOut}
	}
	return nil
}

var signsOfDamage = []error{
	qtrace.ErrCutShort, qtrace.ErrCorrupt, qtrace.ErrMissing, dmtrace.ErrCutShort, io.ErrUnexpectedEOF,
}

// withFault returns an error with the text and the chain of err, in which [errors.As] finds the fault first.
func withFault(err, fault error) error {
	if fault == nil {
		return err
	}
	return &faultError{err, fault}
}

type faultError struct{ err, fault error }

func (e *faultError) Error() string   { return e.err.Error() }
func (e *faultError) Unwrap() []error { return []error{e.fault, e.err} }

// Join is [errors.Join] for two errors that are told in one line.
func Join(first, second error) error {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	return fmt.Errorf("%w; %w", first, second)
}
