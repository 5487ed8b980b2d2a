//go:build !linux

package shelf

func birthOf(string) string { return "" }
