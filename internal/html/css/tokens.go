package css

import (
	"iter"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"
)

type token struct {
	kind css.TokenType
	text string
	at   int // the offset in the text that was read
	// size is, for an opening bracket, the number of tokens from it through its closing one. For any other it is 1.
	size int
	// broken is set on a bracket or string that is not closed, and on a closer that has no bracket.
	broken bool
}

type tokens []token

var closers = map[css.TokenType]css.TokenType{
	css.LeftBraceToken: css.RightBraceToken, css.LeftBracketToken: css.RightBracketToken,
	css.LeftParenthesisToken: css.RightParenthesisToken, css.FunctionToken: css.RightParenthesisToken,
}

// tokenize splits CSS into tokens, pairs the brackets, and leaves out comments.
func tokenize(text string) tokens {
	all := make(tokens, 0, len(text)/3)
	var open []int // the indexes of the brackets that are not closed yet
	lexer := css.NewLexer(parse.NewInputString(text))
	at := 0
	for {
		kind, raw := lexer.Next()
		tok := token{kind: kind, text: text[at : at+len(raw)], at: at, size: 1}
		at += len(raw)
		switch kind {
		case css.ErrorToken:
			for _, i := range open {
				all[i].size = len(all) - i
			}
			return all
		case css.CommentToken:
			continue
		case css.LeftBraceToken, css.LeftBracketToken, css.LeftParenthesisToken, css.FunctionToken:
			open = append(open, len(all))
			tok.broken = true
		case css.RightBraceToken, css.RightBracketToken, css.RightParenthesisToken:
			last := len(open) - 1
			tok.broken = last < 0 || closers[all[open[last]].kind] != kind
			if !tok.broken {
				all[open[last]].size = len(all) + 1 - open[last]
				all[open[last]].broken = false
				open = open[:last]
			}
		case css.StringToken:
			tok.broken = len(raw) < 2 || raw[len(raw)-1] != raw[0]
		case css.URLToken:
			tok.broken = raw[len(raw)-1] != ')'
		case css.BadStringToken, css.BadURLToken:
			tok.broken = true
		default:
		}
		all = append(all, tok)
	}
}

// find returns the index of the first token of some kinds outside brackets, or the length.
func (ts tokens) find(kinds ...css.TokenType) (i int) {
	for ; i < len(ts); i += ts[i].size {
		for _, kind := range kinds {
			if ts[i].kind == kind {
				return i
			}
		}
	}
	return len(ts)
}

// split yields what lies between separators, trimmed.
func (ts tokens) split(separator css.TokenType) iter.Seq[tokens] {
	return func(yield func(tokens) bool) {
		for {
			end := ts.find(separator)
			if !yield(ts[:end].trim()) || end == len(ts) {
				return
			}
			ts = ts[end+1:]
		}
	}
}

// inside returns what the first token, a bracket, holds.
func (ts tokens) inside() tokens {
	if ts[0].broken {
		return ts[1:ts[0].size]
	}
	return ts[1 : ts[0].size-1]
}

func (ts tokens) trim() tokens {
	for len(ts) > 0 && ts[0].kind == css.WhitespaceToken {
		ts = ts[1:]
	}
	for len(ts) > 0 && ts[len(ts)-1].kind == css.WhitespaceToken {
		ts = ts[:len(ts)-1]
	}
	return ts
}

// String puts the tokens on one line.
func (ts tokens) String() string {
	if len(ts) == 1 && ts[0].kind != css.WhitespaceToken {
		return ts[0].text
	}
	var text strings.Builder
	for _, t := range ts {
		if t.kind == css.WhitespaceToken {
			t.text = " "
		}
		text.WriteString(t.text)
	}
	return text.String()
}
