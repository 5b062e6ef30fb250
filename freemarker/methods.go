package freemarker

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mailpool/mailpool/freemarker/internal/javatext"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// Templates that were written for Java objects call their methods. This file imitates the common methods that only
// read, on plain data.

// These tables map the name of a Java method to the built-in that does the same.
var (
	stringMethods = map[string]string{
		"length": "length", "trim": "trim", "strip": "trim", "toUpperCase": "upper_case", "toLowerCase": "lower_case",
		"contains": "contains", "startsWith": "starts_with", "endsWith": "ends_with", "replace": "replace",
		"indexOf": "index_of", "lastIndexOf": "last_index_of", "substring": "substring", "matches": "matches",
	}
	sequenceMethods = map[string]string{
		"size": "size", "contains": "seq_contains", "indexOf": "seq_index_of", "lastIndexOf": "seq_last_index_of",
		"getFirst": "first", "getLast": "last",
	}
	hashMethods   = map[string]string{"size": "size", "keySet": "keys", "values": "values"}
	numberMethods = map[string]string{"intValue": "int", "longValue": "long", "doubleValue": "double", "abs": "abs"}
	dateMethods   = map[string]string{"getTime": "long", "toEpochMilli": "long"}
)

// keyedGetters are the methods that read one key of a map, a JSON object or a database row. The value has its
// type already, so they all do the same.
var keyedGetters = []string{
	"get", "getString", "getBoolean", "getInt", "getInteger", "getLong", "getDouble", "getBigDecimal", "getDate",
	"getTimestamp",
}

func (r *run) evalMethodCall(expr *syntax.Call, dot *syntax.Dot) value {
	target := r.evalRequired(dot.Target)
	c := &call{run: r, at: expr, args: expr.Args, name: dot.Name, target: target, targetAt: dot.Target}
	members, isHash := c.target.(hash)
	if isHash {
		member := r.wrap(members.get(c.name), dot)
		if is[function](member) || is[*macro](member) {
			return r.apply(member, expr.Args, dot, expr)
		}
		if member != nil && len(c.args) == 0 {
			return member // the accessor of a record
		}
	}
	if v, ok := c.javaMethod(); ok {
		return v
	}
	property, ok := propertyOf(c.name)
	if ok && isHash && len(c.args) == 0 {
		v := members.get(strings.ToLower(property[:1]) + property[1:])
		if v == nil {
			v = members.get(property)
		}
		return r.wrap(v, expr)
	}
	if isHash {
		r.check(dot, errMissing)
	}
	r.check(dot, fmt.Errorf("%w: %s has no method %s", errors.ErrUnsupported, describe(c.target), c.name))
	return nil
}

// propertyOf returns Foo for getFoo and isFoo.
func propertyOf(getter string) (string, bool) {
	property, ok := strings.CutPrefix(getter, "get")
	if !ok {
		property, ok = strings.CutPrefix(getter, "is")
	}
	return property, ok && strings.IndexFunc(property, unicode.IsUpper) == 0
}

// javaMethod imitates the Java method that the call names. It reports false if the target has no such method.
func (c *call) javaMethod() (value, bool) {
	if c.name == "format" && c.engine.config.Lenient && !is[hash](c.target) {
		return c.formatMethod(), true
	}
	if dateMethods[c.name] != "" {
		c.target = c.dateFromText(c.target)
	}
	var equivalents map[string]string
	switch {
	case isString(c.target):
		equivalents = stringMethods
	case is[sequence](c.target):
		equivalents = sequenceMethods
	case is[hash](c.target):
		equivalents = hashMethods
	case is[number](c.target):
		equivalents = numberMethods
	case is[date](c.target):
		equivalents = dateMethods
	}
	if name, ok := equivalents[c.name]; ok {
		c.name = name
		return c.applyBuiltin(c.engine.builtins[name]), true
	}
	switch len(c.args) {
	case 0:
		return c.methodWithoutArgs()
	case 1:
		return c.methodWithOneArg()
	}
	if c.name == "getOrDefault" && len(c.args) == 2 {
		v := c.index(c.target, c.key(), c.targetAt, c.at)
		return pick(v != nil, v, c.eval(c.args[1])), true
	}
	return nil, false
}

func (c *call) methodWithoutArgs() (value, bool) {
	members, isHash := c.target.(hash)
	switch {
	case c.name == "isEmpty" && (!isHash || members.get("empty") == nil):
		return !hasContent(c.target), true
	case c.name == "isBlank" && isString(c.target):
		return strings.TrimFunc(c.text(), javatext.IsWhitespace) == "", true
	case c.name == "name" && isString(c.target): // of an enum
		return c.target, true
	case c.name == "toString" && (is[number](c.target) || is[bool](c.target)):
		return fmt.Sprint(c.target), true
	case c.name == "toString" && !isHash:
		return c.escapedLike(c.target, c.text()), true
	case c.name == "entrySet" && isHash:
		entries := c.newList(members.size())
		for _, key := range c.keys(members) {
			entries = append(entries, &object{entries: []entry{{"key", key}, {"value", members.get(key)}}})
		}
		return entries, true
	}
	return nil, false
}

func (c *call) methodWithOneArg() (value, bool) {
	members, isHash := c.target.(hash)
	switch {
	case isHash && slices.Contains(keyedGetters, c.name):
		return c.index(members, c.key(), c.targetAt, c.at), true
	case c.name == "get", c.name == "charAt":
		return c.index(c.target, c.arg(0), c.targetAt, c.at), true
	case c.name == "containsKey" && isHash:
		key := c.key()
		return members.get(key) != nil || slices.Contains(c.keys(members), key), true
	case c.name == "equals":
		order, ok := c.compare(c.at, c.target, c.eval(c.args[0]))
		return ok && order == 0, true
	case c.name == "equalsIgnoreCase":
		return strings.EqualFold(c.text(), c.stringArg(0)), true
	}
	return nil, false
}

// key returns the first argument as the key of a map, which in Java can be a number.
func (c *call) key() string {
	v := c.arg(0)
	if n, ok := v.(number); ok {
		v = n.String()
	}
	return c.toString(v, c.args[0])
}
