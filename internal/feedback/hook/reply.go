package hook

import "strings"

// queuedAs reads the id in a reply such as "Ok: queued as 4F2A".
func queuedAs(reply string) string {
	_, rest, _ := strings.Cut(reply, "queued as ")
	id, _, _ := strings.Cut(rest, " ")
	return id
}

// uuidIn returns a reply's first word that has the shape of a UUID.
func uuidIn(reply string) string {
	for word := range strings.FieldsSeq(reply) {
		if len(word) == 36 && strings.Count(word, "-") == 4 {
			return word
		}
	}
	return ""
}
