package graph_test

import (
	"context"
	"log"
	"os"

	"github.com/mailpool/mailpool"
	_ "github.com/mailpool/mailpool/transport/graph"
)

// An app that has the permission Mail.Send sends from the mailbox shop@example.com.
func Example() {
	ctx := context.Background()
	mailer, err := mailpool.New(mailpool.Config{
		Servers: []mailpool.ServerConfig{{
			Name:      "office",
			Transport: "graph",
			Username:  "shop@example.com",
			OAuth2: &mailpool.OAuth2Config{
				TokenURL:     "https://login.microsoftonline.com/" + os.Getenv("TENANT_ID") + "/oauth2/v2.0/token",
				ClientID:     os.Getenv("CLIENT_ID"),
				ClientSecret: os.Getenv("CLIENT_SECRET"),
			},
		}},
		Models: []mailpool.ModelConfig{{Name: "order", From: "shop@example.com", Subject: "Order", Content: "Thanks"}},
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
