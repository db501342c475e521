// Package trust lets the module's own encoders tell package native that a block
// is well formed, which no program can.
package trust

// Block takes a *native.Block. Its values are then not checked again before they
// are written, as those that a native.Reader filled are not. Package native sets it.
var Block func(block any)
