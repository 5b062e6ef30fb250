package plaintext

import "strings"

// display is the place that an element takes in the text.
type display int8

const (
	inline    display = iota
	apart             // inline, but no digit of it joins one outside
	word              // inline, between spaces
	cell              // shares a line with its neighbours
	line              // a block
	paragraph         // a block between blank lines
	none
)

var gapAround = [...]gap{
	apart:     numberGap,
	word:      wordGap,
	cell:      cellGap,
	line:      lineGap,
	paragraph: paragraphGap,
	none:      noGap,
}

// nesting is how an element's tags open and close others.
type nesting int8

const (
	phrasing  nesting = iota // its end tag reaches past no block
	format                   // as phrasing, but an end tag inside a block takes effect when that block ends
	void                     // has no content
	block                    // ends an open p
	tablePart                // its end tag reaches anywhere in its table
)

// kind is what an element's name says about it.
type kind struct {
	// id is shared by names whose end tags close one another.
	id      int
	display display
	nesting nesting
	// standsOut is set if the element's text looks different from its neighbours', whatever its attributes.
	standsOut bool
	keep      whiteSpace
}

// The ids of the elements that the code refers to. Other known elements are numbered from idFirstOther.
const (
	idUnknown = iota
	idA
	idBr
	idImg
	idP
	idLi
	idUl
	idOl
	idTerm
	idHeading
	idOption
	idDialog
	idSvg
	idStyle
	idTable
	idSection
	idRow
	idCell
	idCaption
	idDel
	idS
	idStrike
	idFirstOther
	maxIDs = 128
)

var unknown = &kind{}

var kinds = func() map[string]*kind {
	kinds := map[string]*kind{}
	nextID := idFirstOther
	for names, shared := range map[string]kind{
		"a":                 {id: idA, nesting: format, standsOut: true},
		"br":                {id: idBr, nesting: void},
		"img":               {id: idImg, display: word, nesting: void},
		"p":                 {id: idP, display: paragraph, nesting: block},
		"li":                {id: idLi, display: line, nesting: block},
		"ul":                {id: idUl, display: paragraph, nesting: block},
		"ol":                {id: idOl, display: paragraph, nesting: block},
		"dt dd":             {id: idTerm, display: line, nesting: block},
		"h1 h2 h3 h4 h5 h6": {id: idHeading, display: paragraph, nesting: block},
		"option":            {id: idOption, display: word},
		"dialog":            {id: idDialog, display: line, nesting: block},
		"svg":               {id: idSvg, display: none},
		"style":             {id: idStyle, display: none},
		"table":             {id: idTable, display: paragraph, nesting: tablePart},
		"thead tbody tfoot": {id: idSection, nesting: tablePart},
		"tr":                {id: idRow, display: line, nesting: tablePart},
		"td th":             {id: idCell, display: cell, nesting: tablePart},
		"caption":           {id: idCaption, display: line, nesting: tablePart},
		"del":               {id: idDel, standsOut: true},
		"s":                 {id: idS, nesting: format, standsOut: true},
		"strike":            {id: idStrike, nesting: format, standsOut: true},

		"span label":                {},
		"b strong i em u font nobr": {nesting: format},
		"small big code tt":         {nesting: format, standsOut: true},
		"sup sub ins mark kbd rt":   {standsOut: true},
		"button select":             {display: word},
		"textarea":                  {display: word, keep: keepAll},
		"input":                     {display: word, nesting: void},
		"hr":                        {display: paragraph, nesting: void},
		"blockquote dl":             {display: paragraph, nesting: block},
		"pre listing xmp plaintext": {display: paragraph, nesting: block, keep: keepAll},

		"area base col embed head link meta param source track wbr": {nesting: void},
		"title script iframe noembed noframes datalist rp":          {display: none},
		"template": {display: none, nesting: block},
		"html body div center address section article header footer main nav aside": {
			display: line,
			nesting: block,
		},
		"figure figcaption form fieldset legend details summary hgroup menu dir marquee": {
			display: line,
			nesting: block,
		},
	} {
		for name := range strings.FieldsSeq(names) {
			kinds[name] = new(shared)
			if shared.id == idUnknown {
				kinds[name].id = nextID
				nextID = nextID + 1
			}
		}
	}
	return kinds
}()
