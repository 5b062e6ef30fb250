// Signup sends one welcome mail, from Go templates that are built into the
// program. Run it from this folder, against any SMTP server:
//
//	SMTP_HOST=smtp.example.com SMTP_USER=… SMTP_PASSWORD=… go run . ada@example.com
package main

import (
	"context"
	"embed"
	"errors"
	"log"
	"os"
	"time"

	"github.com/mailpool/mailpool"
)

//go:embed templates
var templates embed.FS

// account is the template's params. The template knows each field by its json tag.
type account struct {
	Email     string    `json:"email"`
	TrialEnds time.Time `json:"trial_ends"`
}

// signUp is the business code. It does not wait for the mail server.
func signUp(ctx context.Context, m *mailpool.Mailer, email string) error {
	_, err := m.SendTemplate(ctx, "welcome", email, account{Email: email, TrialEnds: time.Now().AddDate(0, 0, 14)})
	return err
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: signup ADDRESS")
	}
	m, err := mailpool.Open("mailpool.yaml", mailpool.WithFS(templates))
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if err := errors.Join(signUp(ctx, m, os.Args[1]), m.Close(ctx)); err != nil {
		log.Fatal(err)
	}
}
