//go:build !(linux && amd64)

package chtest

import (
	"context"
	"fmt"
)

func startEmbedded(context.Context, Config) (*Server, error) {
	return nil, fmt.Errorf("chtest: %w: it runs only on Linux amd64", errUnavailable)
}
