// Package queue has the types and constants of a message's status: its state,
// its recipients, its attempts, and the reasons why it waits or has ended.
// The root package has aliases for the types.
//
// Its subpackages are the durable stores. A program imports the one that its
// config names.
package queue
