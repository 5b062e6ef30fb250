package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/mailpool/mailpool/internal/config/notes"
)

// defaultsKeys are a model's keys, but for its name.
func defaultsKeys(m *Model) keys {
	known := modelKeys(m)
	delete(known, "name")
	return known
}

// defaults reads the keys into a section of their own, so that their faults are worded as a model's are.
func defaults(dst *Model) field {
	f := object(defaultsKeys(dst))
	f.read = func(r reader, n *node) {
		s := r.report.defaults()
		s.line = n.line
		reader{section: s, whole: r.whole, xml: r.xml}.object(n, defaultsKeys(dst))
	}
	return f
}

// inheritable holds the index in Model of each key that a model takes from the defaults as a whole.
// The keys of retry and brand are taken one by one. It goes by reflection, so that a new key needs no line here.
var inheritable = sync.OnceValue(func() map[string][]int {
	fieldFor := func(t reflect.Type, key string) reflect.StructField {
		name := strings.ReplaceAll(key, "_", "")
		f, _ := t.FieldByNameFunc(func(field string) bool {
			return strings.EqualFold(field, name) || key == "server" && field == "Servers"
		})
		return f
	}
	indexes := map[string][]int{}
	for key, known := range defaultsKeys(new(Model)) {
		f := fieldFor(reflect.TypeFor[Model](), key)
		if known.schema == nil || f.Type.Kind() != reflect.Struct {
			indexes[key] = f.Index
			continue
		}
		for inner := range known.schema() {
			indexes[key+"."+inner] = slices.Concat(f.Index, fieldFor(f.Type, inner).Index)
		}
	}
	return indexes
})

func fieldOf(m *Model, key string) reflect.Value {
	return reflect.ValueOf(m).Elem().FieldByIndex(inheritable()[key])
}

// emptiedKeys returns the keys that a file gives as false, zero or empty, which m alone cannot tell from absent ones.
func (s *section) emptiedKeys(m *Model) (emptied []string) {
	for _, key := range slices.Sorted(maps.Keys(s.lines)) {
		if inheritable()[key] != nil && fieldOf(m, key).IsZero() {
			emptied = append(emptied, key)
		}
	}
	return emptied
}

// keepSwitchedOff notes each key that resolving has made true, and that a program has made false since.
// The next resolving would otherwise take it for absent, and make it true again.
func keepSwitchedOff(m *Model) {
	n := notes.Of(m)
	if n.Derived == nil {
		return
	}
	for _, derived := range n.Derived.Fields {
		if on, _ := derived.Value.(bool); !on {
			continue
		}
		for key, index := range inheritable() {
			if slices.Equal(index, derived.Index) && fieldOf(m, key).IsZero() {
				n.Emptied = union(n.Emptied, []string{key})
			}
		}
	}
}

// setsItself reports whether m has a value of its own for a key, even an empty one.
func setsItself(m *Model, key string) bool {
	return !fieldOf(m, key).IsZero() || slices.Contains(notes.Of(m).Emptied, key)
}

// withDefaults returns m with those of the config's defaults that it takes, and their keys.
func withDefaults(c Config, m Model) (_ Model, inherited []string) {
	shared := cloneModel(c.Defaults)
	if shared.DKIM != nil && m.DKIM != nil && *m.DKIM == (DKIM{}) {
		shared.DKIM, m.DKIM = nil, nil // an empty one is how a model goes unsigned
	}
	for key := range inheritable() {
		if !fieldOf(&shared, key).IsZero() && !setsItself(&m, key) && !overruled(m, shared, key) {
			inherited = append(inherited, key)
		}
	}
	for _, key := range inherited {
		fieldOf(&m, key).Set(fieldOf(&shared, key))
	}
	// To drop one key, such as a text_template in FreeMarker, may leave others without effect.
	for len(inherited) > 0 {
		idle := idleKeys(m, c.Servers)
		at := slices.IndexFunc(inherited, func(key string) bool { return slices.Contains(idle, key) })
		if at < 0 {
			break
		}
		fieldOf(&m, inherited[at]).SetZero()
		inherited = slices.Delete(inherited, at, at+1)
	}
	return m, inherited
}

// overruled reports whether a default gives way to another key that the model sets.
func overruled(m, shared Model, key string) bool {
	switch key {
	case "subject":
		return m.SubjectTemplate != ""
	case "subject_template":
		return m.Subject != ""
	case "text_part":
		return m.TextTemplate != ""
	case "retry.backoff":
		return m.Retry.MaxBackoff > 0 && m.Retry.MaxBackoff < shared.Retry.Backoff
	case "retry.max_backoff":
		return m.Retry.Backoff > shared.Retry.MaxBackoff
	}
	return false
}

// idleKeys returns the keys of m that have no effect on it.
func idleKeys(m Model, servers []Server) []string {
	trial := newReport("").top()
	trial.checkModel(m)
	trial.checkEnvelopeIsUsed(m, servers)
	return trial.idle
}

// checkDefaults reports what is wrong with the defaults whichever model takes them.
func checkDefaults(c Config, faults *report, servers []string) {
	s := faults.defaults()
	if c.Defaults.Name != "" {
		s.fail("name", "cannot have a default")
	}
	s.checkReferences("server", "server", c.Defaults.Servers, servers)
	s.checkModel(c.Defaults)
	s.checkList(c.Defaults, c.Unsubscribe != nil)
}

// inherit is withDefaults for a model that is being checked. A fault in the defaults is not reported again for it.
func (s *section) inherit(c Config, own Model) Model {
	m, inherited := withDefaults(c, own)
	s.inherited = inherited
	for faulty := range s.report.defaults().faulty {
		key := faulty
		if inheritable()[key] == nil {
			key, _, _ = strings.Cut(key, ".")
		}
		if inheritable()[key] != nil && !setsItself(&own, key) {
			s.faulty[faulty] = true
		}
	}
	return m
}
