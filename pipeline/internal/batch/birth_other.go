//go:build !linux

package batch

func birthOf(string) string { return "" }
