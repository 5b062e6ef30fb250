// Package syntax parses FreeMarker source into a tree.
package syntax

import (
	"sort"
	"unicode/utf8"

	"github.com/mailpool/mailpool/freemarker/internal/markup"
)

// File is a parsed template. It does not change once Parse has returned it.
type File struct {
	Name   string
	Source string
	Format markup.Format // outside any <#outputformat>
	Body   []Node
	Macros []*Macro // every macro and function, as each is defined before the file runs
	Uses   []Use    // in source order

	lineStarts []int
}

// Position returns the line and the column, both from 1, of a byte offset.
func (f *File) Position(offset int) (line, column int) {
	line = f.line(offset)
	return line, 1 + utf8.RuneCountInString(f.Source[f.lineStarts[line-1]:offset])
}

func (f *File) line(offset int) int { return sort.SearchInts(f.lineStarts, offset+1) }

func findLineStarts(source string) []int {
	starts := []int{0}
	for i := range len(source) {
		c := source[i]
		if c == '\n' || c == '\r' && (i+1 == len(source) || source[i+1] != '\n') {
			starts = append(starts, i+1)
		}
	}
	return starts
}

// Span is a range of bytes in the source.
type Span struct{ Start, End int }

// Where returns the span. Through it, every type that embeds a Span is a Place.
func (s Span) Where() Span { return s }

// Place is a part of the source: a Node or an Expr.
type Place interface{ Where() Span }

// Node is text, an interpolation or a directive.
type Node interface {
	Place
	element() *Element
}

// Element is what all nodes have. The span of a directive is that of its opening tag.
type Element struct {
	Span
	Body []Node

	layout
}

func (e *Element) element() *Element { return e }

// Scope says where an assignment stores its value.
type Scope uint8

// The scopes of <#assign>, <#local> and <#global>.
const (
	Namespace Scope = iota
	Local
	Global
)

// The kinds of Node.
type (
	// Text is printed as it is.
	Text struct {
		Element
		Text string
	}

	// Interpolation is ${…} or #{…}, within any <#escape> expressions that apply to it.
	Interpolation struct {
		Element
		Value      Expr
		Format     markup.Format
		AutoEscape bool
	}

	// Comment does nothing.
	Comment struct{ Element }

	// Block only runs its body. It is what remains of directives that act while parsing, such as <#escape>.
	Block struct{ Element }

	// If has a Branch for each <#if>, <#elseif> and <#else> as its body.
	If struct{ Element }

	// Switch has a Branch for each <#case> and <#default> as its body, after any comments and blanks.
	Switch struct {
		Element
		Value Expr
	}

	// Branch is one arm of an If or a Switch. Test is nil for <#else> and <#default>.
	Branch struct {
		Element
		Test Expr
	}

	// List is <#list> or <#foreach>. Without Vars, an Items in its body does the looping.
	List struct {
		Element
		Source Expr
		Vars   []string
	}

	// ListElse is a <#list> with an <#else>. Its body is the List, and the Block to run if that is empty.
	ListElse struct{ Element }

	// Items is <#items>.
	Items struct {
		Element
		Vars []string
	}

	// Sep is <#sep>.
	Sep struct{ Element }

	// Break is <#break>.
	Break struct{ Element }

	// Continue is <#continue>.
	Continue struct{ Element }

	// Assign sets a variable. Op is Equals, an arithmetic operator or Increment.
	Assign struct {
		Element
		Target
		Op    Op
		Value Expr
	}

	// Assignments is a tag that sets several variables. Its body has an Assign for each.
	Assignments struct{ Element }

	// Capture sets a variable to the output of its body.
	Capture struct {
		Element
		Target
		Format markup.Format
	}

	// Macro defines a macro or a function.
	Macro struct {
		Element
		Name       string
		IsFunction bool
		Params     []Binding // Value is the default, or nil
		CatchAll   string
		ReadsArgs  bool // .args is in its body
	}

	// MacroCall is <@…>. Its arguments are either all named or all positional.
	MacroCall struct {
		Element
		Callee     Expr
		Named      []Binding
		Positional []Expr
		Vars       []string
	}

	// Nested is <#nested>.
	Nested struct {
		Element
		Args []Expr
	}

	// Return is <#return>. Value is nil in a macro.
	Return struct {
		Element
		Value Expr
	}

	// Include is <#include>. Options that are not given are nil.
	Include struct {
		Element
		Path, Parse, IgnoreMissing Expr
	}

	// Import is <#import>.
	Import struct {
		Element
		Path Expr
		As   string
	}

	// Setting is <#setting>. Name is in snake case.
	Setting struct {
		Element
		Name  string
		Value Expr
	}

	// Attempt has two Blocks as its body: the one to try and the one to recover with.
	Attempt struct{ Element }

	// Compress is <#compress>.
	Compress struct{ Element }

	// Stop is <#stop>. Reason may be nil.
	Stop struct {
		Element
		Reason Expr
	}

	// Flush is <#flush>.
	Flush struct{ Element }
)

// Target is the variable that an assignment sets. In is the namespace, if the tag names one.
type Target struct {
	Name  string
	Scope Scope
	In    Expr
}

// Binding is name=value.
type Binding struct {
	Name  string
	Value Expr
}

// Use is a place where a file reads or defines a variable that is not local to a loop or a
// macro, or refers by a constant path to another file.
type Use struct {
	Span
	Kind     UseKind
	Name     string   // of the variable or the file
	InMacro  bool     // it is in a macro, so it happens when that is called and not in source order
	Optional bool     // the template allows for the variable or file to be missing
	Locals   []string // for an include, the local variables that the included file can see
}

// UseKind is what a Use does.
type UseKind uint8

// The kinds of Use.
const (
	Reads UseKind = iota
	ReadsData
	Defines
	DefinesGlobal
	Includes
	IncludesText
	Imports
	Calls        // a call of a function or a macro; follows the Reads of the same name
	CallsSpring  // a call of one of Spring's macros; follows the Reads of spring
	ReadsMessage // the use of a message by a constant key
)
