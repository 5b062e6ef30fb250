package ses_test

import (
	"context"
	"log"

	"github.com/mailpool/mailpool"
	_ "github.com/mailpool/mailpool/transport/ses"
)

// This server has no keys of its own, so it uses those that the AWS SDK finds.
func Example() {
	ctx := context.Background()
	mailer, err := mailpool.New(mailpool.Config{
		Servers: []mailpool.ServerConfig{{Name: "amazon", Transport: "ses", Region: "eu-west-1"}},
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
