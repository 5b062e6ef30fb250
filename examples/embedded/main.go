// Command embedded sends a mail with no config file. Its config is Go code, and its template is in its binary.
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

// mailConfig is a function, so that a test can open the same config.
func mailConfig() mailpool.Config {
	return mailpool.Config{
		Servers: []mailpool.ServerConfig{{
			Name:     "main",
			Host:     "smtp.example.com",
			Username: "shop@example.com",
			Password: os.Getenv("SMTP_PASSWORD"),
		}},
		Models: []mailpool.ModelConfig{{
			Name:     "welcome",
			From:     "Example Tea <shop@example.com>",
			Template: "templates/welcome.md",
		}},
	}
}

func welcome(ctx context.Context, mailer *mailpool.Mailer, name, email string) error {
	_, err := mailer.SendTemplate(ctx, "welcome", email, map[string]any{"name": name})
	return err
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	mailer, err := mailpool.New(mailConfig(), mailpool.WithFS(templates))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	err = welcome(ctx, mailer, "Ada", "ada@example.com")
	return errors.Join(err, mailer.Close(ctx)) // Close waits for the mail to leave
}
