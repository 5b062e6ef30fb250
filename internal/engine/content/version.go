package content

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"sort"
	"strings"
	"time"
)

// The store's documents. Versions and texts are written once, and never change.
const (
	prefix        = "content/"
	versionPrefix = prefix + "version/" // then its number
	textPrefix    = prefix + "text/"    // then its hash
	endingPrefix  = prefix + "ended/"   // see endings

	format = 1
)

// A version is all that had been published at one time. Version 0 is the files alone.
type version struct {
	Format  int       `json:"format"`
	Number  int       `json:"number"`
	At      time.Time `json:"at"`
	By      string    `json:"by"`
	Note    string    `json:"note"`
	Reverts *int      `json:"reverts,omitempty"`
	Undoes  int       `json:"undoes,omitempty"`
	// Edits has the last change of each item that has ever had one.
	Edits  map[string]edit  `json:"edits"`
	Scopes map[string]scope `json:"scopes"` // by model
}

// An edit is one change of one item.
type edit struct {
	Version int      `json:"version"` // the version that made it
	Text    hash     `json:"text"`    // the new text; empty gives the item back to its file
	Before  hash     `json:"before"`  // the text that was in use until then
	File    hash     `json:"file"`    // what the file held then or, in a conflict, before the conflict began
	Models  []string `json:"models"`  // the models that used the item then
}

// A scope is what a model's edited templates may read, as it was judged by a process that had every model.
type scope struct {
	Includes []string `json:"includes"` // what the edits read, besides the model's own files
	Foreign  []string `json:"foreign"`  // other models' files that its computed includes would match
	// Trusted is true if everyone who made its edits had every model. It may then read the Foreign files too.
	Trusted bool     `json:"trusted"`
	Had     []string `json:"had"` // the files that it has used, so that a revert can bring one back
}

// A hash is the SHA-256 of a text, by which the store names it. The empty text has the empty hash.
type hash string

func hashOf(text string) hash {
	if text == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(text))
	return hash(hex.EncodeToString(sum[:]))
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// normalizeText removes what differs between text editors: the kind of line end, and a byte order mark.
func normalizeText(text string) string { return lineEnds.Replace(strings.TrimPrefix(text, "\uFEFF")) }

// documents is the reading side of a store's documents.
type documents interface {
	Document(ctx context.Context, name string) ([]byte, error)
	DocumentsUnder(ctx context.Context, prefix string) (map[string][]byte, error)
}

// documentsCopy is a copy in memory of the documents under prefix, by the rest of their names.
type documentsCopy map[string][]byte

func (c documentsCopy) Document(_ context.Context, name string) ([]byte, error) {
	return c[strings.TrimPrefix(name, prefix)], nil
}

func (c documentsCopy) DocumentsUnder(_ context.Context, under string) (map[string][]byte, error) {
	found := map[string][]byte{}
	for name, value := range c {
		if rest, ok := strings.CutPrefix(prefix+name, under); ok {
			found[rest] = value
		}
	}
	return found, nil
}

func versionName(number int) string { return fmt.Sprint(versionPrefix, number) }

// latest returns the number of the last version, given the number of one that exists. Versions have no gaps, so it
// doubles its step until it finds none, and then bisects.
func latest(ctx context.Context, docs documents, known int) (_ int, err error) {
	absent := func(after int) bool {
		var doc []byte
		if err == nil {
			doc, err = docs.Document(ctx, versionName(known+after+1))
		}
		return doc == nil
	}
	bound := 0
	for !absent(bound) {
		bound = 2*bound + 1
	}
	more := sort.Search(bound, absent)
	return known + more, err
}

func readVersion(ctx context.Context, docs documents, number int) (v version, _ error) {
	doc, err := docs.Document(ctx, versionName(number))
	if err != nil {
		return v, err
	}
	err = json.Unmarshal(doc, &v)
	if v.Format > format {
		return v, fmt.Errorf("content version %d was published by a newer mailpool: upgrade this one", number)
	}
	if err != nil {
		return v, fmt.Errorf("content version %d is damaged: %w", number, err)
	}
	return v, nil
}

func readText(ctx context.Context, docs documents, h hash) (string, error) {
	if h == "" {
		return "", nil
	}
	doc, err := docs.Document(ctx, textPrefix+string(h))
	if err == nil && hashOf(string(doc)) != h {
		err = fmt.Errorf("the published text %.12s is missing or damaged", h)
	}
	return string(doc), err
}
