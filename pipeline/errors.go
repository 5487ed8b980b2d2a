package pipeline

import (
	"slices"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/words"
)

// UsageError is a mistake in the options or arguments, found before any work is done.
// Its field Problem is its text.
type UsageError = job.UsageError

// DamageError is found by [errors.As] in the error for an input that is cut short or corrupt.
// File names the input, Err gives the place and the cause, and WayOut says what helps, if anything does.
type DamageError = diag.Damage

// LimitError is found by [errors.As] in the error for an input that is too large in some way.
// File names the input, What says how, Max and Unit give the limit, and WayOut says what helps.
type LimitError = diag.Limit

// checkChoice accepts an empty value, which stands for the default.
func checkChoice[T ~string](flag string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return job.Usagef("unknown %s %q; %s", flag, value, words.Suggest(value, choices))
}

// Suggest words the end of a [UsageError]: which choice a mistyped word
// resembles, or else what the choices are.
func Suggest(typed string, choices []string) string { return words.Suggest(typed, choices) }
