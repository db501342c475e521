package chcluster

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestAddressOf(t *testing.T) {
	for hook, want := range map[string]string{"": "[::1]:9001", "other": "other:9001", "other:1": "other:1", "[::2]": "[::2]:9001"} {
		config := Config{Address: func(string, int) string { return hook }}
		if got := config.addressOf("::1", 9001); got != want {
			t.Errorf("%q gives %s, want %s", hook, got, want)
		}
	}
}

var layouts = map[string]string{
	"1 2 1 9000 a\n1 2 1 9000 b\n2 0 0 9000 c\n3 1 unknown 9001 a": "[{{1 2 [a:9000 b:9000]} 1 false} {{3 1 [a:9001]} unknown false}]",
	"1 1 1 9000 a\n2 1 1 9000 a":                                   "twice",
	"2 1 1 9000 a\n1 1 1 9000 b":                                   "order",
	"1 65536 1 9000 a\n2 1 1 9000 b":                               "add up",
	"1 0 1 9000 a":                                                 "no shard",
	"1 1 1 a":                                                      "system.clusters has",
}

func TestParseLayout(t *testing.T) {
	for layout, want := range layouts {
		if got := fmt.Sprint(parseLayout(layout, new(Config).addressOf)); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", layout, got, want)
		}
	}
}

func FuzzLayout(f *testing.F) {
	for layout := range layouts {
		f.Add(layout)
	}
	f.Fuzz(func(t *testing.T, layout string) {
		shards, _ := parseLayout(layout, new(Config).addressOf)
		total := 0
		for _, s := range shards {
			total += s.Weight
			if s.Weight <= 0 || total > maxTotalWeight || len(s.Replicas) == 0 {
				t.Errorf("the shards are %v", shards)
			}
		}
	})
}

func TestOwnShard(t *testing.T) {
	pairs := []member{{"main", 1, "x", 1, false}, {"main", 2, "me", 1, true}, {"main", 2, "twin", 1, false}}
	apart := []member{{"apart", 1, "me", 1, true}, {"apart", 2, "twin", 1, false}}
	all := []member{{"all", 1, "x", 1, false}, {"all", 1, "me", 1, true}}
	twins := []member{{Host: "me", Port: 1}, {Host: "twin", Port: 1}}
	for name, c := range map[string]struct {
		members   []member
		preferred string
		want      []member
	}{
		"one cluster":                {pairs, "", twins},
		"another without replicas":   {append(apart, pairs...), "", twins},
		"two that disagree":          {append(all, pairs...), "", nil},
		"the macro decides":          {append(all, pairs...), "main", twins},
		"the macro names no cluster": {pairs, "other", twins},
		"no replicas":                {apart, "", nil},
	} {
		if got := ownShard(c.members, c.preferred); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestBestFirst(t *testing.T) {
	nodes := []*node{
		{address: "down"},
		{address: "read-only", health: health{up: true, readOnly: true}},
		{address: "a", health: health{up: true}},
		{address: "failed", health: health{up: true}, avoidUntil: time.Now().Add(time.Hour)},
		{address: "hour", health: health{up: true, delay: time.Hour}},
		{address: "minute", health: health{up: true, delay: time.Minute}},
		{address: "b", health: health{up: true, delay: time.Second}},
	}
	var got []string
	for _, n := range bestFirst(nodes, time.Second, 3) {
		got = append(got, n.address)
	}
	if want := "b a minute hour failed read-only down"; strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNeedsCopies(t *testing.T) {
	plain := &replica{}
	at := func(path string) *replica { return &replica{replicated: true, keeperPath: path} }
	for _, c := range []struct {
		internal string
		replicas []*replica
		want     string
	}{
		{"1", []*replica{plain, plain}, "false <nil>"},
		{"0", []*replica{plain, plain}, "true <nil>"},
		{"0", []*replica{at("/t"), at("/t")}, "false <nil>"},
		{"0", []*replica{at(""), at("")}, "system.replicas"},
		{"0", []*replica{at("/t"), plain}, "system.replicas"},
		{"unknown", []*replica{at("/t")}, "false <nil>"},
		{"unknown", []*replica{plain}, "does not say"},
		{"unknown", nil, "false <nil>"},
	} {
		s := &shard{Shard: Shard{Replicas: []string{"a", "b"}}, internalReplication: c.internal}
		var r route
		for i, checked := range c.replicas {
			r.replicas.Store(s.Replicas[i], checked)
		}
		if got := fmt.Sprint(r.needsCopies(s)); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
