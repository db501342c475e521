// Package mem holds all of the module's unchecked memory access, and every
// assumption about the Go runtime.
//
// Its types know their length and their element type, and panic on misuse as an
// index out of range does. Each assumption is tested at start-up, and where one
// does not hold, reflection does the same job. The build tag chnative_plain turns
// them all off.
package mem
