// Package demo gives each example a server and an empty database.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
)

// Run calls example with a DSN, and with a context that Ctrl-C cancels. It exits if that fails.
func Run(example func(ctx context.Context, dsn string) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := WithDatabase(ctx, func(dsn string) error { return example(ctx, dsn) })
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// WithDatabase calls use with the DSN of a database that it drops afterwards.
func WithDatabase(ctx context.Context, use func(dsn string) error) (err error) {
	server, err := chtest.Start(ctx, chtest.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	config, err := chnative.ParseDSN(server.DSN)
	if err != nil {
		return err
	}
	admin, err := chnative.OpenConfig(ctx, config)
	if err != nil {
		return err
	}
	defer admin.Close()
	config.Database = "example_" + rand.Text()
	if err := admin.Exec(ctx, "CREATE DATABASE "+config.Database); err != nil {
		return err
	}
	return errors.Join(use(config.DSN()), admin.Exec(context.WithoutCancel(ctx), "DROP DATABASE "+config.Database))
}
