package chnative_test

import (
	"maps"
	"testing"

	"github.com/chnative/chnative"
)

func TestResolveOptions(t *testing.T) {
	var told string
	ctx := chnative.Context(t.Context(), chnative.Settings{"a": 1, "b": 1}, chnative.WithQueryIDFunc(func(string) { told = "context" }))
	got, err := chnative.ResolveOptions(ctx, chnative.Settings{"b": 2}, chnative.WithQueryID("mine"),
		chnative.WithQueryIDFunc(func(string) { told = "call" }), chnative.WithExternalRows("x", "n UInt8", []int{1}))
	if err != nil {
		t.Fatal(err)
	}
	got.OnQueryID("")
	if !maps.Equal(got.Settings, chnative.Settings{"a": 1, "b": 2}) || got.QueryID != "mine" || !got.HasExternalTables || told != "call" || got.OnLog != nil {
		t.Errorf("got %+v, and the function of the %s", got, told)
	}
	if _, err := chnative.ResolveOptions(chnative.Context(ctx, chnative.WithQueryID("reused"))); err == nil {
		t.Error("a context may carry a query id")
	}
}
