package words

var hexValues = func() (values [256]byte) {
	for c := range values {
		values[c] = 0xff
	}
	for value := range byte(16) {
		values["0123456789abcdef"[value]] = value
		values["0123456789ABCDEF"[value]] = value
	}
	return values
}()

// Hex reads the hexadecimal digits at the start of a text, and says how many there are. The value is that of the
// last 16. It is for traces with a number on every line, where strconv is too slow.
func Hex(text []byte) (value uint64, digits int) {
	for ; digits < len(text) && hexValues[text[digits]] <= 0xf; digits++ {
		value = value<<4 | uint64(hexValues[text[digits]])
	}
	return value, digits
}
