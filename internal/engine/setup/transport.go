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

// RegisterTransport makes a transport available. Its package calls this from init.
func RegisterTransport(name string, open Opener) { openers.Store(name, open) }

// NewTransport returns the transport for a server. It reads the server's files and secrets, and makes no connection.
func NewTransport(server config.Server, tokens *oauth.Keeper) (transport.Transport, error) {
	server, err := config.Credentials(server)
	if err != nil {
		return nil, err
	}
	carrier, err := openTransport(server, tokens)
	if err != nil {
		return nil, fmt.Errorf("server %q: %w", server.Name, err)
	}
	return carrier, nil
}

func openTransport(server config.Server, tokens *oauth.Keeper) (transport.Transport, error) {
	if server.Transport == config.TransportSMTP {
		return smtp.New(server, tokens)
	}
	open, ok := openers.Load(server.Transport)
	if !ok {
		return nil, fmt.Errorf(`the %s transport is not linked in: `+
			`add import _ "github.com/mailpool/mailpool/transport/%[1]s"`, server.Transport)
	}
	return open.(Opener)(server, tokens)
}
