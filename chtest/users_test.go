package chtest

import (
	"strings"
	"testing"

	"github.com/chnative/chnative"
)

func TestUsersHaveTheirGrantsAndProfiles(t *testing.T) {
	analyst := User{
		Name:     "analyst",
		Password: "<&>",
		Grants:   []string{"GRANT SELECT ON test_*.*"},
		Profile:  "<max_result_rows>2</max_result_rows>",
	}
	server, err := Start(t.Context(), Config{Users: []User{analyst}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	config, err := chnative.ParseDSN(server.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ user, password, sql, refusal string }{
		{"default", "", "CREATE TABLE t (n UInt8) ENGINE = Memory", ""},
		{"writer", "writer", "INSERT INTO t VALUES (1), (2), (3)", ""},
		{"writer", "writer", "SELECT n FROM t", "privileges"},
		{"analyst", "<&>", "SELECT sum(n) FROM t", ""},
		{"analyst", "<&>", "SELECT n FROM t", "Limit for result exceeded"},
		{"analyst", "<&>", "INSERT INTO t VALUES (4)", "privileges"},
	} {
		config.User = step.user
		config.Password = step.password
		client, err := chnative.OpenConfig(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		err = client.Exec(t.Context(), step.sql)
		client.Close()
		if (err == nil) != (step.refusal == "") || err != nil && !strings.Contains(err.Error(), step.refusal) {
			t.Errorf("%s: %s: the error is %v, want %q", step.user, step.sql, err, step.refusal)
		}
	}
}
