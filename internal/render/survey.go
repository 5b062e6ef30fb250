package render

// A Survey is one look at the files, for renderers that have the same [Options].
// What several of them watch, such as a folder or a layout, is read once.
type Survey struct {
	files   map[place]sighting
	shelves map[shelf][]string
}

// NewSurvey returns a survey that has read nothing yet.
func NewSurvey() *Survey {
	return &Survey{files: map[place]sighting{}, shelves: map[shelf][]string{}}
}

// A sighting is what reading a file gave.
type sighting struct {
	raw string
	err error
}

func (s *Survey) read(t *tree, name string) sighting {
	at := t.place(name)
	seen, ok := s.files[at]
	if !ok {
		seen.raw, seen.err = t.read(name)
		s.files[at] = seen
	}
	return seen
}

// list passes over a folder that cannot be read, since its files say so.
func (s *Survey) list(t *tree, on shelf) []string {
	names, ok := s.shelves[on]
	if !ok {
		names, _ = t.listRoot(on)
		s.shelves[on] = names
	}
	names, _ = t.withOutside(on, names)
	return names
}
