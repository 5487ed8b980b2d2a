package words

import (
	"fmt"
	"strings"
)

// Suggest says which choice a mistyped word resembles, or else lists them all.
func Suggest[T ~string](typed T, choices []T) string {
	var names []string
	best, bestDistance := "", len(typed)/3+2
	for _, choice := range choices {
		names = append(names, string(choice))
		distance := editDistance(strings.ToLower(string(typed)), strings.ToLower(string(choice)))
		if len(typed) > 2 && strings.Contains(string(choice), string(typed)) {
			distance = min(distance, 2)
		}
		if distance < bestDistance {
			best, bestDistance = string(choice), distance
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "the choices are " + ListUpTo(50, names)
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
			diagonal, row[j+1] = row[j+1], min(changed, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
