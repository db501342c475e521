package scalar

import "bytes"

// A scanner consumes text from the front. Once it has failed, it stays failed.
type scanner struct {
	text   []byte
	failed bool
}

// done reports whether all of the text was good.
func (s *scanner) done() bool { return !s.failed && len(s.text) == 0 }

func (s *scanner) require(ok bool) {
	if !ok {
		s.failed = true
	}
}

func (s *scanner) peek() byte {
	if len(s.text) == 0 {
		return 0
	}
	return s.text[0]
}

func (s *scanner) take(b byte) bool {
	if len(s.text) == 0 || s.text[0] != b {
		return false
	}
	s.text = s.text[1:]
	return true
}

// takeWord ignores case.
func (s *scanner) takeWord(word string) bool {
	if len(s.text) < len(word) || !bytes.EqualFold(s.text[:len(word)], []byte(word)) {
		return false
	}
	s.text = s.text[len(word):]
	return true
}

func (s *scanner) spaces() (found bool) {
	for s.take(' ') {
		found = true
	}
	return found
}

func isDigit(b byte) bool { return b-'0' <= 9 }

func (s *scanner) digits() []byte {
	n := 0
	for n < len(s.text) && isDigit(s.text[n]) {
		n++
	}
	digits := s.text[:n]
	s.text = s.text[n:]
	return digits
}

// number reads from fewest to most digits, whose value must not be above limit.
func (s *scanner) number(fewest, most, limit int) int {
	n, value := 0, 0
	for ; n < most && n < len(s.text) && isDigit(s.text[n]); n++ {
		value = 10*value + int(s.text[n]-'0')
	}
	s.text = s.text[n:]
	s.require(n >= fewest && value <= limit)
	return value
}

// fraction reads the digits after a point as nanoseconds, and reports whether any were left over.
func (s *scanner) fraction() (nanos int, finer bool) {
	digits := s.digits()
	s.require(len(digits) > 0)
	kept := min(len(digits), 9)
	return int(valueOf(digits[:kept]) * tenTo[9-kept]), len(bytes.TrimLeft(digits[kept:], "0")) > 0
}

// valueOf returns the value of up to 18 digits.
func valueOf(digits []byte) (value int64) {
	for _, digit := range digits {
		value = 10*value + int64(digit-'0')
	}
	return value
}
