package chcluster

import (
	"errors"
	"fmt"
)

// An expression is a call, a column or a number. Operators are calls: a % b is modulo(a, b).
type expression struct {
	token  token
	isCall bool
	args   []expression
}

func call(function string, args ...expression) expression {
	return expression{token: token{kind: wordToken, value: function}, isCall: true, args: args}
}

// maxKeyTokens bounds the recursion over a key.
const maxKeyTokens = 1000

func parseKey(text string) (expression, error) {
	tokens, err := tokenize(text)
	if err != nil {
		return expression{}, err
	}
	if len(tokens) > maxKeyTokens {
		return expression{}, errors.New("it is too long")
	}
	p := keyParser{tokens}
	key, err := p.expression()
	if err == nil && p.tokens[0].kind != endToken {
		err = p.unexpected()
	}
	return key, err
}

// A keyParser's tokens always end with an endToken.
type keyParser struct{ tokens []token }

func (p *keyParser) take(symbol string) bool {
	if !p.tokens[0].is(symbol) {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *keyParser) unexpected() error {
	return fmt.Errorf("%q is not supported there", p.tokens[0].value)
}

func (p *keyParser) expression() (expression, error) {
	left, err := p.operand()
	for err == nil && p.take("%") {
		var right expression
		right, err = p.operand()
		left = call("modulo", left, right)
	}
	return left, err
}

func (p *keyParser) operand() (expression, error) {
	if p.take("(") {
		items, err := p.list()
		if len(items) == 1 {
			return items[0], err
		}
		return call("tuple", items...), err
	}
	first := p.tokens[0]
	if !first.isName() {
		return expression{}, p.unexpected()
	}
	p.tokens = p.tokens[1:]
	if !p.take("(") {
		return expression{token: first}, nil
	}
	args, err := p.list()
	return call(first.value, args...), err
}

// list reads what follows an opening parenthesis.
func (p *keyParser) list() ([]expression, error) {
	var items []expression
	for !p.take(")") {
		if len(items) > 0 && !p.take(",") {
			return nil, p.unexpected()
		}
		item, err := p.expression()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}
