// Package valuetext prints the values of columns as text, and parses the text
// of arrays, maps and tuples.
package valuetext
