package wire

// IsASCII reports whether every byte of text is below 128, so that it needs neither 8BITMIME nor SMTPUTF8.
func IsASCII[T string | []byte](text T) bool {
	const high = 0x8080808080808080
	var all uint64
	for ; len(text) >= 8 && all&high == 0; text = text[8:] {
		all |= uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 | // compiles to one load
			uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
	}
	for i := 0; i < len(text) && all&high == 0; i++ {
		all |= uint64(text[i])
	}
	return all&high == 0
}
