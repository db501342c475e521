package dedup

import (
	"fmt"
	"strings"
)

const (
	waitForAsync      = "wait_for_async_insert"
	foreground        = "distributed_foreground_insert"
	foregroundOldName = "insert_distributed_sync"
	skipShards        = "skip_unavailable_shards"
	keeperRetries     = "insert_keeper_max_retries"

	// dedupInsert, since 26.2, overrides dedupSync and dedupAsync.
	dedupInsert = "deduplicate_insert"
	dedupSync   = "insert_deduplicate"
	dedupAsync  = "async_insert_deduplicate"
	// dedupSelect applies to rows that lack some values, as those go through input().
	dedupSelect = "deduplicate_insert_select"
	dedupViews  = "deduplicate_blocks_in_dependent_materialized_views"
)

var watchedSettings = []string{
	asyncInsert, waitForAsync, foreground, foregroundOldName, skipShards, keeperRetries,
	dedupInsert, dedupSync, dedupAsync, dedupSelect, dedupViews,
	"max_partitions_per_insert_block", "throw_on_max_partitions_per_insert_block",
}

func isOn(value string) bool { return value == "1" || strings.EqualFold(value, "true") }

// assumedServer stands in for one that did not show its settings. It has those
// that its version is sure to know.
func assumedServer(host Host) *server {
	s := &server{settings: map[string]setting{dedupSync: {}, foregroundOldName: {}}}
	if host.atLeast(21, 11) {
		s.settings[waitForAsync] = setting{}
	}
	if host.atLeast(26, 2) {
		s.settings[dedupInsert] = setting{}
	}
	return s
}

// free reports whether the server knows a setting that nobody has chosen a value for.
func (s *server) free(name string) bool {
	current, known := s.settings[name]
	return known && !current.changed && !current.locked
}

// asynchronous reports whether the session's INSERTs go through the server's
// queue. Where that is only the default, they are made not to: they are batches already.
func (s *server) asynchronous() bool {
	return isOn(s.settings[asyncInsert].value) && !s.free(asyncInsert)
}

// settingsAgainstRepeat returns a reason if the session keeps t from dropping a repeat.
func (w *walk) settingsAgainstRepeat(p place, t *table, async bool) string {
	value := func(name string) string { return p.settings[name].value }
	switchedOff := func(name string) string {
		return fmt.Sprintf("the setting %s = %s keeps %s from deduplicating", name, value(name), dotted(t.name))
	}
	async = async || w.async || p.asynchronous()
	enabled := value(dedupInsert) == "enable"
	switch {
	case value(dedupInsert) == "disable":
		return switchedOff(dedupInsert)
	case value(dedupSelect) == "disable":
		return switchedOff(dedupSelect)
	case !enabled && !isOn(value(dedupSync)):
		return switchedOff(dedupSync)
	case !enabled && async && !isOn(value(dedupAsync)):
		return switchedOff(dedupAsync)
	case async && !w.host.atLeast(26, 2) && (p.viaView || !t.replicated()):
		return fmt.Sprintf("before ClickHouse 26.2, %s does not deduplicate asynchronous inserts", dotted(t.name))
	case p.viaView && !w.host.atLeast(24, 8):
		return fmt.Sprintf("before ClickHouse 24.8, %s does not reliably deduplicate what a view writes", dotted(t.name))
	case p.viaView && !isOn(value(dedupViews)) && !(w.local.free(dedupViews) && !p.settings[dedupViews].locked):
		return switchedOff(dedupViews)
	}
	return ""
}

// chooseSettings fills in the report's Settings, Token and Refusal.
func (w *walk) chooseSettings(r *Report) {
	r.Settings = map[string]any{}
	// require refuses the INSERT if a setting that matters is locked to another value.
	require := func(name string, value any, matters bool, consequence string) {
		current, known := w.local.settings[name]
		switch {
		case known && !current.locked:
			r.Settings[name] = value
		case known && matters && current.value != fmt.Sprint(value):
			r.Refusal = fmt.Errorf("the user's profile locks %s to %s, so %s", name, current.value, consequence)
		}
	}
	early := dotted(w.root) + " would acknowledge rows that are not stored"
	require(waitForAsync, 1, w.async || w.local.asynchronous(), early)
	require(foregroundOldName, 1, w.distributed, early)
	require(foreground, 1, w.distributed, early)
	if w.distributed {
		require(skipShards, 0, true, early)
	}
	if w.local.free(asyncInsert) {
		r.Settings[asyncInsert] = 0
	}

	r.Token = w.deduplicating && !w.tokenUnsafe
	if !r.Token {
		// Otherwise a table would take a batch for a repeat of an equal one.
		matters := w.deduplicating || w.tokenUnsafe
		equal := "equal batches into " + dotted(w.root) + " could be taken for repeats"
		_, overridden := w.local.settings[dedupInsert]
		require(dedupInsert, "disable", matters, equal)
		require(dedupSelect, "disable", false, "")
		require(dedupSync, 0, matters && !overridden, equal)
		require(dedupAsync, 0, false, "")
		return
	}
	if w.reason != "" {
		return
	}
	if w.views && w.local.free(dedupViews) {
		r.Settings[dedupViews] = 1
	}
	// A replica without Keeper would otherwise try for minutes, where another one could take the repeat.
	if w.local.free(keeperRetries) && strings.Contains(r.Identity, "replicated(") {
		r.Settings[keeperRetries] = 0
	}
}
