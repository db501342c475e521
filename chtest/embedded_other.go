//go:build !(linux && amd64)

package chtest

import (
	"context"
	"fmt"
)

var errOtherPlatform = fmt.Errorf("chtest: %w: it runs only on Linux amd64", ErrUnavailable)

func startEmbedded(context.Context, Config) (*Server, error) {
	return nil, errOtherPlatform
}

func startCluster(context.Context, ClusterConfig) (*Cluster, error) {
	return nil, errOtherPlatform
}
