package hub

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// A Member is one database that a hub joins.
type Member struct {
	name          string
	server, login map[string]string // postgres_fdw's options
}

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)

// ParseMember reads NAME=URL. Its errors quote nothing of the URL, which may hold a password.
func ParseMember(text string) (Member, error) {
	name, address, _ := strings.Cut(text, "=")
	name = strings.ToLower(name)
	if !validName.MatchString(name) {
		return Member{}, errors.New("write each member as NAME=URL, with a name of up to 40 letters, digits, _ and -")
	}
	m := Member{name: name}

	parsed, urlErr := url.Parse(address)
	config, configErr := pgconn.ParseConfig(address) // it also reads ~/.pgpass
	switch {
	case urlErr != nil || configErr != nil || !strings.HasPrefix(parsed.Scheme, "postgres"):
		return m, fmt.Errorf("the URL of %s is not of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE", name)
	case strings.Contains(parsed.Host, ","):
		return m, fmt.Errorf("the URL of %s names several hosts: give one, or a name that follows a failover", name)
	case config.Password == "":
		return m, fmt.Errorf("%s has no password, which postgres_fdw needs: put it in the URL or in ~/.pgpass", name)
	}

	m.server = map[string]string{
		"application_name": "gpuledger hub",
		"connect_timeout":  "5",
		"tcp_user_timeout": "30000",
		"keepalives_idle":  "10",
		"options":          "-c jit=off", // compiling the views takes longer than running them
		"fetch_size":       "2000",
		"updatable":        "false",
	}
	for option, values := range parsed.Query() {
		m.server[option] = values[0]
	}
	delete(m.server, "user")
	delete(m.server, "password")
	m.server["host"] = config.Host
	m.server["port"] = strconv.Itoa(int(config.Port))
	m.server["dbname"] = config.Database
	m.login = map[string]string{"user": config.User, "password": config.Password}
	return m, nil
}
