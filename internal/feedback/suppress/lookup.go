package suppress

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/store"
)

// A store finds entries only by their exact text, which stays cheap among millions. So an address is looked up under
// each text that could stand for it: itself, its digests, and the patterns that could match it. Which of those are
// worth trying is noted in documents. They are read for each look-up, so that every process obeys a new entry at once.
const (
	hintPrefix = "suppression/hint/"
	// keyHint is followed by the key of digests that were imported from another store.
	keyHint = "key/"
	// shapeHint is followed by a pattern without its domain, such as "qa+*@" or "*@*.".
	shapeHint = "shape/"
	// wholeDomain is the shape that is tried without a hint.
	wholeDomain = "*@"
)

// isPattern reports whether a suppression is a pattern. What a report or a link has recorded never is: anyone
// can sign up as *@example.com, and that address's bounce must not suppress the whole domain.
func isPattern(s store.Suppression) bool {
	byOperator := s.Reason == Manual || s.Reason == Unsubscribed && s.Message == ""
	return byOperator && strings.Contains(s.Address, "*")
}

// parseTarget returns an address or a pattern as it is stored.
func parseTarget(text string) (string, error) {
	if !strings.Contains(text, "@*.") {
		addr, err := ParseAddress(text)
		return store.Fold(addr), err
	}
	addr, err := ParseAddress(strings.Replace(text, "@*.", "@", 1))
	if err != nil {
		return "", fmt.Errorf("%w: %.100q is no pattern such as *@*.example.com", ErrInvalid, text)
	}
	return strings.Replace(store.Fold(addr), "@", "@*.", 1), nil
}

// hintFor returns the name of the hint without which an entry would not be found, or "".
func hintFor(s store.Suppression) string {
	digest, erased := strings.CutPrefix(s.Address, store.DigestPrefix)
	if erased && !strings.Contains(digest, "@") {
		key, _, imported := strings.Cut(digest, ".")
		if imported {
			return keyHint + key
		}
		return ""
	}
	local, domain, _ := strings.Cut(s.Address, "@")
	switch {
	case !isPattern(s):
		return ""
	case strings.HasPrefix(domain, "*."):
		return shapeHint + local + "@*."
	case local+"@" == wholeDomain:
		return ""
	}
	return shapeHint + local + "@"
}

// addHints stores the hints for some rows. Call it before storing the rows, so that none is ever stored but not found.
func (l *List) addHints(ctx context.Context, rows []store.Suppression) error {
	done := map[string]bool{"": true}
	for _, row := range rows {
		hint := hintFor(row)
		if done[hint] {
			continue
		}
		done[hint] = true
		if _, err := l.store.AddDocument(ctx, hintPrefix+hint, []byte("1")); err != nil {
			return err
		}
	}
	return nil
}

// spellingsOf returns the texts under which entries about a folded address may be stored.
func spellingsOf(addr, ownKey string, hints map[string][]byte) []string {
	domain := addr[strings.LastIndexByte(addr, '@')+1:]
	texts := []string{addr, store.DigestPrefix + digestUnder(ownKey, addr), wholeDomain + domain}
	for hint := range hints {
		key, isKey := strings.CutPrefix(hint, keyHint)
		shape := strings.TrimPrefix(hint, shapeHint)
		switch {
		case isKey:
			texts = append(texts, store.DigestPrefix+key+"."+digestUnder(key, addr))
		case strings.HasSuffix(shape, "@"):
			texts = append(texts, shape+domain)
		default:
			labels := strings.Split(domain, ".")
			for i := 1; i < len(labels); i++ {
				texts = append(texts, shape+strings.Join(labels[i:], "."))
			}
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// covering returns the suppressions of each address, erased or not, and those of the patterns that match it.
func (l *List) covering(ctx context.Context, addresses ...string) ([][]store.Suppression, error) {
	key, err := l.ownKey(ctx)
	if err != nil {
		return nil, err
	}
	hints, err := l.store.DocumentsUnder(ctx, hintPrefix)
	if err != nil {
		return nil, err
	}
	var texts []string
	standsFor := map[string][]int{} // indexes of addresses
	for i, addr := range addresses {
		for _, text := range spellingsOf(store.Fold(addr), key, hints) {
			if standsFor[text] == nil {
				texts = append(texts, text)
			}
			standsFor[text] = append(standsFor[text], i)
		}
	}
	found, err := l.store.SuppressionsOf(ctx, texts)
	byAddress := make([][]store.Suppression, len(addresses))
	for _, suppression := range found {
		for _, i := range standsFor[suppression.Address] {
			if isOwn(suppression, addresses[i]) || matches(suppression, addresses[i]) {
				byAddress[i] = append(byAddress[i], suppression)
			}
		}
	}
	return byAddress, err
}

// ownEntries is like covering, but leaves out the patterns.
func (l *List) ownEntries(ctx context.Context, addresses ...string) ([][]store.Suppression, error) {
	byAddress, err := l.covering(ctx, addresses...)
	for i := range byAddress {
		byAddress[i] = withoutPatterns(byAddress[i], addresses[i])
	}
	return byAddress, err
}

// isOwn tells whether an entry that was found for an address is about that address alone.
func isOwn(s store.Suppression, addr string) bool {
	return s.Address == store.Fold(addr) || !strings.Contains(s.Address, "@")
}

func withoutPatterns(found []store.Suppression, addr string) []store.Suppression {
	return slices.DeleteFunc(found, func(s store.Suppression) bool { return !isOwn(s, addr) })
}

func matches(s store.Suppression, addr string) bool {
	pattern, err := address.ParsePattern(s.Address)
	return isPattern(s) && err == nil && pattern.Matches(addr)
}
