package freemarker

import (
	"reflect"

	"github.com/mailpool/mailpool/internal/template/values"
)

// goStruct is a struct, or a pointer to one, as a hash of its exported fields.
type goStruct struct {
	reflect.Value
	fields *values.Fields
}

func (s goStruct) size() int          { return len(s.fields.Names) }
func (s goStruct) keys() []string     { return s.fields.Names }
func (s goStruct) get(key string) any { return s.fields.Get(s.Value, key) }
