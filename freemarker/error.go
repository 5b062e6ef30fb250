package freemarker

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
	"github.com/mailpool/mailpool/freemarker/internal/javatext"
	"github.com/mailpool/mailpool/freemarker/internal/regex"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// ErrLimit is matched, with [errors.Is], by the error of a template that went past a limit on
// output, depth, steps or the size of a number. <#attempt> does not recover from it.
var ErrLimit = errors.New("limit exceeded")

// Error is a fault in a template, found while parsing or executing it.
type Error struct {
	File         string // relative to the template root
	Line, Column int    // counted from 1; both are 0 if the fault is in the file as a whole
	Expr         string // the source of the expression or tag at fault, if any
	Err          error  // what is wrong
}

// Error returns "file:line:column: expression: cause".
func (e *Error) Error() string {
	switch {
	case e.Line == 0:
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	case e.Expr == "":
		return fmt.Sprintf("%s:%d:%d: %v", e.File, e.Line, e.Column, e.Err)
	}
	return fmt.Sprintf("%s:%d:%d: %s: %v", e.File, e.Line, e.Column, e.Expr, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// errMissing is the cause of a fault about a missing value. It is the only fault that (x)!, (x)?? and similar
// operators suppress.
var errMissing = errors.New("is null or missing")

// fault is the panic that stops a run. It is cheaper to make than an Error, as many are recovered from.
type fault struct {
	file *syntax.File
	span syntax.Span
	err  error
}

func newFault(file *syntax.File, span syntax.Span, err error) *fault {
	if errors.Is(err, decimal.ErrTooLong) || errors.Is(err, syntax.ErrTooComplex) || errors.Is(err, regex.ErrBudget) {
		err = fmt.Errorf("%w: %w", ErrLimit, err)
	}
	return &fault{file, span, err}
}

// toError converts a fault to the Error that callers see, with its line, column and expression.
func (f *fault) toError() *Error {
	// A fault within an included file is best shown where it is.
	if inner, ok := f.err.(*Error); ok && inner.Line > 0 { //nolint:errorlint // only if it is the whole cause
		return inner
	}
	e := &Error{File: f.file.Name, Err: f.err}
	if f.span.End > 0 {
		e.Line, e.Column = f.file.Position(f.span.Start)
		e.Expr = excerpt(f.file.Source[f.span.Start:f.span.End])
	}
	return e
}

// excerpt shortens source to fit in a line of a message.
func excerpt(source string) string {
	const width = 100
	short := strings.Join(strings.Fields(javatext.Slice(source, 0, width)), " ")
	if javatext.Offset(source, width) < len(source) {
		short += "…"
	}
	return short
}

// isAbsent reports whether an error says that a file does not exist in any translation.
func isAbsent(err error) bool {
	_, ok := errors.AsType[absentError](err)
	return ok
}
