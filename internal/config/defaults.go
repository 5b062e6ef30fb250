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

// defaults reads the config's defaults. They get a section of their own, so that their faults are worded like a
// model's.
func defaults(dst *Model) field {
	f := object(defaultsKeys(dst))
	f.read = func(r reader, n *node) {
		s := r.report.defaults()
		s.line = n.line
		reader{section: s, cfg: r.cfg, xml: r.xml}.object(n, defaultsKeys(dst))
	}
	return f
}

// inheritable maps each key that a model can take from the defaults to the index of its field in Model.
// The keys of retry and brand are inherited one by one, and every other key as a whole.
// It uses reflection, so that a new key needs no line here.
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
		field := fieldFor(reflect.TypeFor[Model](), key)
		if known.schema == nil || field.Type.Kind() != reflect.Struct {
			indexes[key] = field.Index
			continue
		}
		for inner := range known.schema() {
			indexes[key+"."+inner] = slices.Concat(field.Index, fieldFor(field.Type, inner).Index)
		}
	}
	return indexes
})

func fieldOf(m *Model, key string) reflect.Value {
	return reflect.ValueOf(m).Elem().FieldByIndex(inheritable()[key])
}

// emptiedKeys returns the keys that the file gives as false, zero or empty. In m they look the same as absent keys.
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
func keepSwitchedOff(model *Model) {
	modelNotes := notes.Of(model)
	if modelNotes.Derived == nil {
		return
	}
	for _, derived := range modelNotes.Derived.Fields {
		on, _ := derived.Value.(bool)
		if !on {
			continue
		}
		for key, index := range inheritable() {
			if slices.Equal(index, derived.Index) && fieldOf(model, key).IsZero() {
				modelNotes.Emptied = union(modelNotes.Emptied, []string{key})
			}
		}
	}
}

// setsItself reports whether m has a value of its own for a key, even an empty one.
func setsItself(m *Model, key string) bool {
	return !fieldOf(m, key).IsZero() || slices.Contains(notes.Of(m).Emptied, key)
}

// withDefaults returns model with the config's defaults filled in, and the keys that it has inherited.
func withDefaults(cfg Config, model Model) (_ Model, inherited []string) {
	shared := cloneModel(cfg.Defaults)
	if shared.DKIM != nil && model.DKIM != nil && *model.DKIM == (DKIM{}) {
		shared.DKIM, model.DKIM = nil, nil // an empty dkim is how a model opts out of signing
	}
	for key := range inheritable() {
		if !fieldOf(&shared, key).IsZero() && !setsItself(&model, key) && !overruled(model, shared, key) {
			inherited = append(inherited, key)
		}
	}
	for _, key := range inherited {
		fieldOf(&model, key).Set(fieldOf(&shared, key))
	}
	// Drop the inherited keys that have no effect on this model. That is done one at a time, since to drop one,
	// such as a text_template in FreeMarker, may leave others without effect.
	for len(inherited) > 0 {
		ineffective := keysWithoutEffect(model, cfg.Servers)
		at := slices.IndexFunc(inherited, func(key string) bool { return slices.Contains(ineffective, key) })
		if at < 0 {
			break
		}
		fieldOf(&model, inherited[at]).SetZero()
		inherited = slices.Delete(inherited, at, at+1)
	}
	return model, inherited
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

// keysWithoutEffect returns the keys of m that have no effect on it.
func keysWithoutEffect(m Model, servers []Server) []string {
	trial := newReport("").top()
	trial.checkModel(m)
	trial.checkEnvelopeIsUsed(m, servers)
	return trial.ineffective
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

// inherit fills in the defaults for a model that is being checked. A fault that has been reported for the defaults
// is not reported again for the model.
func (s *section) inherit(c Config, own Model) Model {
	model, inherited := withDefaults(c, own)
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
	return model
}
