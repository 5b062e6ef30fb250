package sqlstore

import (
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/store"
)

func base64Lines(random *rand.ChaCha8, size, columns int) string {
	data := make([]byte, size)
	_, _ = random.Read(data) // it cannot fail
	var lines strings.Builder
	for line := range slices.Chunk([]byte(base64.StdEncoding.EncodeToString(data)), columns) {
		lines.WriteString(string(line) + "\r\n")
	}
	return lines.String()
}

func roundTrip(t *testing.T, mail *store.Mail) Mail {
	t.Helper()
	encoded, err := new(codec).encode(mail, true)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := new(codec).decode([]byte(encoded.Head), encoded.Body, func(digest string) ([]byte, error) {
		at := slices.IndexFunc(encoded.Files, func(f File) bool { return f.Digest == digest })
		return encoded.Files[at].Content(), nil
	})
	if err != nil || decoded.Body != mail.Body || decoded.Text != mail.Text {
		t.Fatalf("a body of %d bytes did not come back as it was: %v", len(mail.Body), err)
	}
	return encoded
}

func TestAnyKeptMailComesBackAsItWas(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	odd := []string{"", "\r\n", "\n", "\r", "QUJD\r\n", "QUI=\r\n", "QU\nD\r\n", "--b\r\n", "订单\r\n", "QUJD"}
	for range 100 {
		var body string
		for range random.IntN(6) {
			body += odd[random.IntN(len(odd))]
			body += base64Lines(source, random.IntN(2*minExcerpt), []int{4, 64, 75, 76, 996}[random.IntN(5)])
		}
		roundTrip(t, &store.Mail{Raw: true, Body: body + odd[random.IntN(len(odd))], Text: odd[random.IntN(len(odd))]})
	}
}

func TestReadyMadeMailsShareTheirAttachment(t *testing.T) {
	attachment := base64Lines(rand.NewChaCha8([32]byte{2}), 1<<20, 76)
	ada := roundTrip(t, &store.Mail{Raw: true, Body: "To: ada@example.com\r\n\r\n" + attachment + "--b--\r\n"})
	bob := roundTrip(t, &store.Mail{Raw: true, Body: "To: robert@example.com\r\n\r\n" + attachment + "--c--\r\n"})
	if len(ada.Files) != 1 || !slices.Equal(ada.Files, bob.Files) || len(ada.Body) > 200 {
		t.Errorf("they have %d and %d files, and %d bytes of their own", len(ada.Files), len(bob.Files), len(ada.Body))
	}
}

func TestADamagedPackingIsDamage(t *testing.T) {
	frame := roundTrip(t, &store.Mail{Body: "Hello"}).Body
	for head, body := range map[string][]byte{
		`{"packing": {}}`:                                      []byte("no frame"),
		`{"packing": {"text_bytes": 6}}`:                       frame,
		`{"packing": {"text_bytes": -1}}`:                      frame,
		`{"packing": {"excerpts": [{"at": 6, "columns": 4}]}}`: frame,
		`{"packing": {"excerpts": [{"at": 1}]}}`:               frame,
	} {
		if _, err := new(codec).decode([]byte(head), body, nil); !errors.Is(err, store.ErrDamaged) {
			t.Errorf("%s: got %v", head, err)
		}
	}
}
