// Package diag has the two ways in which an input can be at fault: it is damaged,
// or it passes a limit. Every source reports with these types, so that commands
// and library users can tell them apart with [errors.As].
package diag

import (
	"errors"
	"fmt"
)

// Damage is a fault in an input that is sound up to it, so salvaging can often keep what came before.
type Damage struct {
	File   string // the input at fault; a reader leaves it for its caller to fill in
	Err    error  // gives the place and the cause
	WayOut string // what the user can do; "" if nothing helps
}

func (d *Damage) Error() string { return d.Err.Error() }
func (d *Damage) Unwrap() error { return d.Err }

// Damaged returns err as a [*Damage].
func Damaged(err error) error { return &Damage{Err: err} }

// IsDamage reports whether err wraps a [*Damage].
func IsDamage(err error) bool {
	_, found := errors.AsType[*Damage](err)
	return found
}

// Limit is the refusal of an input that is too large in some way.
type Limit struct {
	File   string // as in Damage
	What   string // such as "too many threads"
	Max    int64  // 0, with no WayOut, if What says it all
	Unit   string // such as "bytes"; "" for a count
	WayOut string // what the user can do
}

func (l *Limit) Error() string {
	if l.Max == 0 && l.WayOut == "" {
		return l.What
	}
	if l.Unit == "" {
		return fmt.Sprintf("%s; the limit is %d; %s", l.What, l.Max, l.WayOut)
	}
	return fmt.Sprintf("%s; the limit is %d %s; %s", l.What, l.Max, l.Unit, l.WayOut)
}

// OverLimit returns a [*Limit].
func OverLimit(what string, limit int64, unit, wayOut string) error {
	return &Limit{What: what, Max: limit, Unit: unit, WayOut: wayOut}
}

// limitError is a limit's error in a public package, which cannot import this one.
type limitError interface {
	error
	Limit() (what string, limit int64, unit, wayOut string)
}

// AsLimit returns a copy of the limit that err wraps, or nil.
func AsLimit(err error) *Limit {
	if limit, ok := errors.AsType[*Limit](err); ok {
		return new(*limit)
	}
	if public, ok := errors.AsType[limitError](err); ok {
		what, limit, unit, wayOut := public.Limit()
		return &Limit{What: what, Max: limit, Unit: unit, WayOut: wayOut}
	}
	return nil
}

// IsLimit reports whether err wraps a limit.
func IsLimit(err error) bool { return err != nil && AsLimit(err) != nil }

// EarlyEnd is a limit or damage at which a source has closed its stream, which is whole up to there.
type EarlyEnd struct{ Err error }

func (e *EarlyEnd) Error() string { return e.Err.Error() }

func (e *EarlyEnd) Unwrap() error { return e.Err }
