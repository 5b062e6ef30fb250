package storetest

var documentsChecks = []check{{"Documents", documents}}

func documents(s *subject) {
	const name = "token/欢迎"
	other := s.openAgain()
	get := func(s *subject, name string) []byte {
		value, err := s.store.Document(s.Context(), name)
		s.must(err)
		return value
	}
	for _, value := range [][]byte{nil, []byte("first"), {}, nil, []byte("\x00\xff")} {
		s.must(s.store.PutDocument(s.Context(), name, value))
		s.same("the value that another process reads", get(other, name), value)
	}
	s.same("the value of another name", get(s, "Token/欢迎"), []byte(nil))
	for _, near := range []string{"token", "token0", "Token/a", "token/"} {
		s.must(s.store.PutDocument(s.Context(), near, []byte(near)))
	}
	under, err := other.store.DocumentsUnder(s.Context(), "token/")
	s.must(err)
	s.same("the values under a prefix", under, map[string][]byte{"欢迎": []byte("\x00\xff"), "": []byte("token/")})
	for i, by := range []*subject{s, other} {
		added, err := by.store.AddDocument(s.Context(), "once", []byte{byte(i)})
		s.must(err)
		s.same("whether a name was free", added, i == 0)
	}
	s.same("the value that was added first", get(other, "once"), []byte{0})
	s.same("the value after a restart", get(s.reopen(), name), []byte("\x00\xff"))
}
