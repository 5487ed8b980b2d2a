// Package diag has the two ways in which an input can be at fault: it is damaged,
// or it passes a limit. Every source reports with these types, so that commands
// and library users can tell them apart with [errors.As].
package diag

import (
	"errors"
	"fmt"
)

// Damage is a fault in an input that is sound up to it, so salvaging can keep what came before.
type Damage struct {
	Err error // gives the place and the cause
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
	What   string // such as "too many threads"
	Max    int64
	Unit   string // such as "bytes"; "" for a count
	WayOut string // what the user can do
}

func (l *Limit) Error() string {
	if l.Unit == "" {
		return fmt.Sprintf("%s; the limit is %d; %s", l.What, l.Max, l.WayOut)
	}
	return fmt.Sprintf("%s; the limit is %d %s; %s", l.What, l.Max, l.Unit, l.WayOut)
}

// OverLimit returns a [*Limit].
func OverLimit(what string, limit int64, unit, wayOut string) error {
	return &Limit{What: what, Max: limit, Unit: unit, WayOut: wayOut}
}

// IsLimit reports whether err wraps a [*Limit].
func IsLimit(err error) bool {
	_, found := errors.AsType[*Limit](err)
	return found
}
