// Transaction books a seat and mails the ticket, both or neither. Run it from
// this folder, then again for the same seat, which sends nothing:
//
//	export DATABASE_URL=postgres://… SMTP_HOST=smtp.example.com SMTP_USER=… SMTP_PASSWORD=…
//	go run . ada@example.com 12A
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/queue/postgres"
)

const createTable = "CREATE TABLE IF NOT EXISTS booking (seat text PRIMARY KEY, email text, mail_id text)"

// book is the business code. If the seat is taken, the rollback takes the mail with it.
func book(ctx context.Context, db *pgx.Conn, m *mailpool.Mailer, email, seat string) (id string, err error) {
	err = pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		ticket := mailpool.Message{Model: "ticket", To: []string{email}, Params: map[string]any{"seat": seat}}
		id, err = postgres.SendTx(ctx, m, tx, ticket)
		if err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "INSERT INTO booking (seat, email, mail_id) VALUES ($1, $2, $3)", seat, email, id)
		return err
	})
	return id, err
}

func run(email, seat string) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	m, err := mailpool.Open("mailpool.yaml")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Close(ctx)) }()
	db, err := pgx.Connect(ctx, m.Config().Store)
	if err != nil {
		return err
	}
	defer db.Close(ctx)
	if _, err := db.Exec(ctx, createTable); err != nil {
		return err
	}

	id, err := book(ctx, db, m, email, seat)
	if err != nil {
		return err
	}
	// A server would carry on. Here, Close would leave the mail for the next run.
	status, err := m.Wait(ctx, id)
	fmt.Println("booked; the ticket is", status.State)
	return err
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: transaction ADDRESS SEAT")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}
