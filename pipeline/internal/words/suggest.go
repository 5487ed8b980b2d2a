package words

import (
	"cmp"
	"fmt"
	"strings"
)

// Suggest says which choice a mistyped word resembles, or else lists them all.
func Suggest[T ~string](typed T, choices []T) string {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return cmp.Or(Resemblance(string(typed), names), "the choices are "+ListUpTo(50, names))
}

// Resemblance asks whether a mistyped word was meant as the closest choice. If
// none is close, it returns "".
func Resemblance(typed string, choices []string) string {
	question := ""
	closest := len(typed)/3 + 2
	for _, choice := range choices {
		distance := editDistance(strings.ToLower(typed), strings.ToLower(choice))
		if len(typed) > 2 && strings.Contains(choice, typed) {
			distance = min(distance, 2)
		}
		if distance < closest {
			question = fmt.Sprintf("did you mean %q?", choice)
			closest = distance
		}
	}
	return question
}

// editDistance counts the insertions, deletions and changes that turn a into b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			changed := diagonal
			if a[i] != b[j] {
				changed++
			}
			diagonal = row[j+1]
			row[j+1] = min(changed, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
