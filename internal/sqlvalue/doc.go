// Package sqlvalue puts Go values into SQL, and takes database/sql's values out
// of columns.
//
// Where the type that a value is for is known, as for a parameter or an
// assignment, [Convert] runs the conversion of an insert, and the [Value] prints
// the result. Where it is not, a [Literal] spells the value in the way that the
// server takes for the same value in a column of any type, if there is one.
package sqlvalue
