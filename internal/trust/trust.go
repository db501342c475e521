// Package trust lets an insert tell package native that an encoder's block is
// well formed. It is internal, so that no program can claim that of its own.
package trust

// Block takes a *native.Block. Its values are then not checked again before they
// are written, as those that a native.Reader filled are not. Package native sets it.
var Block func(block any)
