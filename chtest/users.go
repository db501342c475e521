package chtest

import (
	_ "embed"
	"fmt"
	"html"
	"strings"
)

//go:embed config/users.xml
var builtInUsers string

// A User is one more user of a server. The embedded engine has no CREATE USER.
type User struct {
	// Name is a plain identifier.
	Name     string
	Password string
	// Grants are statements without their TO clause, such as "GRANT SELECT ON test_*.*".
	// A user without any may do everything.
	Grants []string
	// Profile is the XML inside the user's settings profile, such as "<readonly>2</readonly>".
	// It may have constraints.
	Profile string
}

// usersXML returns the built-in users, and more.
func usersXML(more []User) string {
	var profiles, users strings.Builder
	for _, user := range more {
		fmt.Fprintf(&profiles, "<%s>%s</%[1]s>\n", user.Name, user.Profile)
		users.WriteString(user.xml())
	}
	return strings.NewReplacer(
		"</profiles>", profiles.String()+"</profiles>",
		"</users>", users.String()+"</users>",
	).Replace(builtInUsers)
}

func (u User) xml() string {
	grants := ""
	for _, grant := range u.Grants {
		grants += "<query>" + html.EscapeString(grant) + "</query>"
	}
	if grants != "" {
		grants = "<grants>" + grants + "</grants>"
	}
	return fmt.Sprintf("<%s><password>%s</password><networks><ip>::/0</ip></networks>"+
		"<profile>%[1]s</profile><quota>default</quota>%[3]s</%[1]s>\n", u.Name, html.EscapeString(u.Password), grants)
}
