package css

// These work in memory of their own.

func newPage(source string) *page { return new(arena).newPage(source) }

func rewrite(source string, adjust func(*sheet)) (string, bool) {
	return new(arena).rewrite(source, adjust)
}
