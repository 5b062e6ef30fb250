package queue_test

import (
	"fmt"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// A program reads the status that a mailer's Wait or Status returns. This one is written out by hand.
func Example() {
	status := queue.Status{
		State:  queue.Partial,
		Reason: queue.ReasonRefused,
		Recipients: []queue.Recipient{
			{Address: "ada@example.com", State: queue.Sent, Code: 250, Reply: "ok"},
			{Address: "bob@example.com", State: queue.Failed, Code: 550, Reply: "no such user"},
		},
	}

	switch {
	case !status.State.Final():
		fmt.Println("not finished yet:", status.Reason)
	case status.State.Retryable():
		fmt.Println("undelivered:", status.Reason)
		for _, recipient := range status.Recipients {
			if recipient.State != queue.Sent {
				fmt.Println(recipient.Address, recipient.Code, recipient.Reply)
			}
		}
	default:
		fmt.Println(status.State)
	}
	// Output:
	// undelivered: refused
	// bob@example.com 550 no such user
}

func ExampleRate_String() {
	fmt.Println(queue.Rate{Count: 30, Per: time.Minute})
	fmt.Println(queue.Rate{Count: 2000, Per: 24 * time.Hour})
	// Output:
	// 30/m
	// 2000/24h
}
