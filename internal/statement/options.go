package statement

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/chnative/chnative/internal/transport"
)

// Split separates options from values, and adds the options that ctx carries.
// It does not change args, and may return it as the values.
func Split(ctx context.Context, args []any) (values []any, options transport.Options, err error) {
	options, err = transport.OptionsFrom(ctx)
	if !slices.ContainsFunc(args, isA[transport.Option]) {
		return args, options, err
	}
	applied := options // a copy escapes, and only on this path
	for _, arg := range args {
		if option, ok := arg.(transport.Option); ok {
			option.Apply(&applied)
		} else {
			values = append(values, arg)
		}
	}
	return values, applied, err
}

// Repeatable reports whether a statement can be run again with args, which may
// include options. A reader or an external table may have been used up.
func Repeatable(args []any) bool {
	values, options, _ := Split(context.Background(), args) // only a context's options can fail
	return options.External == nil && !slices.ContainsFunc(values, isA[io.Reader])
}

func isA[T any](arg any) bool {
	_, ok := arg.(T)
	return ok
}

// Options is Split for a call that takes only options.
func Options(ctx context.Context, list []transport.Option) (transport.Options, error) {
	options, err := transport.OptionsFrom(ctx)
	if len(list) > 0 {
		applied := options // as in Split
		for _, option := range list {
			option.Apply(&applied)
		}
		options = applied
	}
	options.Settings = maps.Clone(options.Settings) // the caller may change its map while an insert runs
	return options, err
}
