package main

import (
	"fmt"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// initialisms are the words that Go writes in capitals.
var initialisms = strings.Fields("API ASN CPU CSV DB DNS HTML HTTP HTTPS ID IP JSON OS SKU SQL SSH TCP TLS TTL UDP UI UID URI URL UTC UTM UUID XML")

// goName returns an exported Go name, without underscores, for any text.
func goName(text string) string {
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if upper := strings.ToUpper(word); slices.Contains(initialisms, upper) {
			name.WriteString(upper)
			continue
		}
		first, size := utf8.DecodeRuneInString(word)
		name.WriteRune(unicode.ToUpper(first))
		name.WriteString(word[size:])
	}
	if !token.IsExported(name.String()) {
		return "X" + name.String()
	}
	return name.String()
}

// names counts the uses of the names in one scope.
type names map[string]int

// claim returns name the first time, and then name_2, name_3 and so on.
func (n names) claim(name string) string {
	n[name]++
	if n[name] == 1 {
		return name
	}
	return n.claim(fmt.Sprintf("%s_%d", name, n[name]))
}

// tag returns the Go literal of the struct tag that names a column.
func tag(column string) string {
	column = strings.ReplaceAll(column, ",", `\,`)
	if column == "-" {
		column = "-,"
	}
	text := "ch:" + strconv.Quote(column)
	if strconv.CanBackquote(text) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

// oneLine returns text in a form that is safe within a line of a comment. It
// must not start that line, where it could be a directive such as +build.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return utf8.RuneError
		}
		return r
	}, strings.Join(strings.Fields(text), " "))
}

// abridged is oneLine for text that may be too long to be of use, such as an enum's members.
func abridged(text string) string {
	const longest = 100
	if utf8.RuneCountInString(text) > longest {
		text = fmt.Sprintf("%.*s...", longest, text)
	}
	return oneLine(text)
}
