// Package conn has the values that configure and describe a connection: how it
// picks a host and logs in, what a tracer sees of it, and its own errors.
// Package chnative has the connections themselves, and aliases of most of these.
package conn

import "strconv"

// A Strategy picks the host of each statement, among those that are healthy.
type Strategy uint8

// The strategies.
const (
	InOrder    Strategy = iota // the first
	RoundRobin                 // each in turn
	Random                     // any
)

// String returns the strategy's name in a DSN.
func (s Strategy) String() string {
	if s > Random {
		return "Strategy(" + strconv.Itoa(int(s)) + ")"
	}
	return [...]string{InOrder: "in_order", RoundRobin: "round_robin", Random: "random"}[s]
}

// Credentials are what a connection logs in with: a user and password, or else a JWT.
type Credentials struct{ User, Password, JWT string }

// DeduplicationToken is the setting that makes the server store an insert only once.
const DeduplicationToken = "insert_deduplication_token"
