package postgres_test

import (
	"context"
	"log"

	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/queue/postgres"
)

// With the package imported, a config may name a database as its store.
func Example() {
	ctx := context.Background()
	mailer, err := mailpool.New(mailpool.Config{
		Store:   "postgres://shop@db.example.com/shop",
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

// An order and its confirmation are stored together, or not at all.
func ExampleSendTx() {
	ctx := context.Background()
	mailer, err := mailpool.Open("mailpool.yaml") // its store is the database below
	if err != nil {
		log.Fatal(err)
	}
	defer mailer.Close(ctx)
	conn, err := pgx.Connect(ctx, "postgres://shop@db.example.com/shop")
	if err != nil {
		log.Print(err)
		return
	}
	defer conn.Close(ctx)

	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "INSERT INTO orders (id) VALUES ($1)", 1042); err != nil {
			return err
		}
		confirmation := mailpool.Message{Model: "order", To: []string{"ada@example.com"}, Key: "order-1042"}
		_, err := postgres.SendTx(ctx, mailer, tx, confirmation)
		return err
	})
	if err != nil {
		log.Print(err)
	}
}
