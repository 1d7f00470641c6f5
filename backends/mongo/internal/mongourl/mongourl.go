// Package mongourl parses MongoDB URLs. Its errors never contain credentials.
package mongourl

import (
	"fmt"
	"net/url"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/agentstore/agentstore/spec"
)

// URL is a valid connection string.
type URL struct {
	Options  *options.ClientOptions
	Base     string // the scheme, credentials and hosts
	Database string // without percent-encoding
	Query    string
}

// Parse validates rawURL, and resolves its hosts if the scheme is mongodb+srv. It
// ignores surrounding white space and the case of the scheme.
func Parse(rawURL string) (URL, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(rawURL), "://")
	scheme = strings.ToLower(scheme) + "://"
	if scheme != "mongodb://" && scheme != "mongodb+srv://" {
		return URL{}, fmt.Errorf("%w: a MongoDB URL must start with mongodb:// or mongodb+srv://", spec.ErrInvalid)
	}
	clientOptions := options.Client().ApplyURI(scheme + rest)
	err := clientOptions.Validate()
	// The client's syntax errors quote no part of the URL, so they need a hint.
	if err != nil && strings.Contains(err.Error(), "invalid connection string") {
		err = fmt.Errorf("%w; check the hosts and ports, and percent-encode any of :/?#[]@%% in the password", err)
	}
	if err != nil {
		return URL{}, fmt.Errorf("%w: %w", spec.ErrInvalid, err)
	}
	authority, path, _ := strings.Cut(rest, "/") // In a valid URL, the credentials contain no slash.
	path, query, _ := strings.Cut(path, "?")
	database, err := url.QueryUnescape(path)
	return URL{Options: clientOptions, Base: scheme + authority, Database: database, Query: query}, err
}
