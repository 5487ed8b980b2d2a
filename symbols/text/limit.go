package text

import (
	"fmt"
	"strings"
)

// OverLimit returns the error with which this package, symbols, proguard and dmtrace
// refuse an input that is too large in some way. The unit is "" for a count. The
// error has a method that gives its parts back:
//
//	Limit() (what string, max int64, unit, wayOut string)
func OverLimit(what string, limit int64, unit, wayOut string) error {
	return &limitError{what, limit, unit, wayOut}
}

type limitError struct {
	what         string
	limit        int64
	unit, wayOut string
}

func (e *limitError) Error() string {
	amount := strings.TrimSpace(fmt.Sprintf("%d %s", e.limit, e.unit))
	return fmt.Sprintf("%s; the limit is %s; %s", e.what, amount, e.wayOut)
}

func (e *limitError) Limit() (what string, limit int64, unit, wayOut string) {
	return e.what, e.limit, e.unit, e.wayOut
}
