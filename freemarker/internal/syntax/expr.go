package syntax

import "github.com/mailpool/mailpool/freemarker/internal/markup"

// Expr is an expression.
type Expr interface {
	Place
	isExpr()
}

// Term is what all expressions have.
type Term struct{ Span }

func (*Term) isExpr() {}

// Op is an operator.
type Op uint8

// The operators.
const (
	Or Op = iota
	And
	Not
	Equals
	NotEquals
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	Plus
	Minus
	Times
	Divide
	Modulo
	Increment
	Through // ..
	Until   // ..<
	Count   // ..*
)

// The kinds of Expr.
type (
	// Literal is a string, a bool or a decimal.Number.
	Literal struct {
		Term
		Value any
		// IsHTML marks a string with markup in it, in a file on which HTML escaping is imposed.
		IsHTML bool
	}

	// Interpolated is a string literal with ${…} inside.
	Interpolated struct {
		Term
		Parts []Expr
	}

	// Numerical is the legacy #{value; m1M2}.
	Numerical struct {
		Term
		Value                    Expr
		MinDecimals, MaxDecimals int
	}

	// Sequence is [a, b].
	Sequence struct {
		Term
		Items []Expr
	}

	// Hash is {k: v}.
	Hash struct {
		Term
		Keys, Values []Expr
	}

	// Variable is a name.
	Variable struct {
		Term
		Name string
	}

	// Special is .name, in snake case.
	Special struct {
		Term
		Name string
	}

	// Paren is (x). Before !, ?? and similar operators, it lets any part of x be missing.
	Paren struct {
		Term
		Inner Expr
	}

	// Dot is target.name.
	Dot struct {
		Term
		Target Expr
		Name   string
	}

	// Index is target[key].
	Index struct {
		Term
		Target, Key Expr
	}

	// Call is callee(args).
	Call struct {
		Term
		Callee Expr
		Args   []Expr
	}

	// Builtin is target?name, in snake case. The ?string.key and ?string[key] forms, and
	// those of ?date, ?time and ?datetime, have their key as the one argument and Keyed set.
	Builtin struct {
		Term
		Target        Expr
		Name          string
		Args          []Expr
		Called, Keyed bool
		Format        markup.Format
	}

	// Lambda is param -> body, as the argument of a built-in.
	Lambda struct {
		Term
		Param string
		Body  Expr
	}

	// Default is target!fallback. Fallback may be nil.
	Default struct {
		Term
		Target, Fallback Expr
	}

	// Exists is target??.
	Exists struct {
		Term
		Target Expr
	}

	// Unary is !x, -x or +x.
	Unary struct {
		Term
		Op      Op
		Operand Expr
	}

	// Binary is an arithmetic, logical or comparing operation.
	Binary struct {
		Term
		Op          Op
		Left, Right Expr
	}

	// Range is from..to and its variants. To is nil when there is no end.
	Range struct {
		Term
		Op       Op
		From, To Expr
	}
)

// StringLiteral returns the value of e if it is a constant string.
func StringLiteral(e Expr) (string, bool) {
	literal, ok := e.(*Literal)
	if !ok {
		return "", false
	}
	s, ok := literal.Value.(string)
	return s, ok
}
