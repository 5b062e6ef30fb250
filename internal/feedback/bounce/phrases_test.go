package bounce

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestNoPhraseIsPassedOverInATextThatItMatches(t *testing.T) {
	all := slices.Concat(noSuchMailbox, noSuchHost, providersOwn, plainlyUnknown, aboutRecipient, aboutDestination,
		notTheAddress, aboutOthers, aboutSomethingElse, doubtful, hedged, ipAddress,
		phrasesOf(`(?i)unknown`, `[Uu]ser`, `(no )?(such )*user(name){0,2}`))
	rapid.Check(t, func(t *rapid.T) {
		p := rapid.SampledFrom(all).Draw(t, "phrase")
		text := rapid.StringMatching(p.compiled().String()).Draw(t, "text")
		if !hasLiterals(text, p.parsed()) {
			t.Fatalf("%s is passed over in %q", p.compiled(), text)
		}
	})
}
