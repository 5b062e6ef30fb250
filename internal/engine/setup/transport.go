package setup

import (
	"fmt"
	"sync"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/smtp"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/network/oauth"
)

// An Opener makes a transport of a resolved server, whose credentials have been read.
type Opener func(config.Server, *oauth.Keeper) (transport.Transport, error)

var openers sync.Map

// RegisterTransport is for the init of a transport that a program must import.
func RegisterTransport(name string, open Opener) { openers.Store(name, open) }

// NewTransport returns the way to a server. It reads its files and secrets, and makes no connection.
func NewTransport(server config.Server, tokens *oauth.Keeper) (transport.Transport, error) {
	server, err := config.Credentials(server)
	if err != nil {
		return nil, err
	}
	var way transport.Transport
	if server.Transport == config.TransportSMTP {
		way, err = smtp.New(server, tokens)
	} else if open, ok := openers.Load(server.Transport); ok {
		way, err = open.(Opener)(server, tokens)
	} else {
		err = fmt.Errorf(`the %s transport is not linked in: `+
			`add import _ "github.com/mailpool/mailpool/transport/%[1]s"`, server.Transport)
	}
	if err != nil {
		return nil, fmt.Errorf("server %q: %w", server.Name, err)
	}
	return way, nil
}
