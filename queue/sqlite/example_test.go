package sqlite_test

import (
	"context"
	"log"

	"github.com/mailpool/mailpool"
	_ "github.com/mailpool/mailpool/queue/sqlite"
)

// With the package imported, a config may name a file as its store. Mail that is still queued
// when the program ends is sent the next time it runs.
func Example() {
	ctx := context.Background()
	mailer, err := mailpool.New(mailpool.Config{
		Store:   "sqlite:mail.db",
		Servers: []mailpool.ServerConfig{{Name: "main", Host: "smtp.example.com"}},
		Models:  []mailpool.ModelConfig{{Name: "order", From: "shop@example.com", Subject: "Order", Content: "Thanks"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer mailer.Close(ctx)

	id, err := mailer.SendFixed(ctx, "order", "ada@example.com")
	if err != nil {
		log.Print(err)
		return
	}
	log.Print("queued as ", id)
}
