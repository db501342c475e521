// Package integration holds the tests that need a server. Its HTTP port is
// their oracle: what the driver writes is checked there, and the other way round.
//
// CHNATIVE_LONG=1 runs the random and the fault tests at full length.
package integration
