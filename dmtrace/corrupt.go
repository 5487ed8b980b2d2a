package dmtrace

// CorruptError is the error for a record or item that no VM writes.
// Everything before it has been read.
type CorruptError string

func (e CorruptError) Error() string { return string(e) }
