//go:build !unix

package main

import (
	"context"

	"github.com/mailpool/mailpool/internal/engine"
)

// suspendBetweenWrites has nothing to do where there is no Ctrl-Z.
func suspendBetweenWrites(context.Context, *engine.Engine) {}
