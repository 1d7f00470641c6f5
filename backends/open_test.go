package backends

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/spec"
)

func TestParseURL(t *testing.T) {
	home, err := os.UserHomeDir()
	if err != nil {
		t.Fatal(err)
	}
	for url, expected := range map[string][2]string{
		"memory:":                    {"memory", ""},
		"memory":                     {"memory", ""},
		" Memory://\r\n":             {"memory", ""},
		"sqlite:agents.db":           {"sqlite", "agents.db"},
		"SQLite://agents.db":         {"sqlite", "agents.db"},
		"sqlite:///var/a b%41?#.db":  {"sqlite", "/var/a b%41?#.db"},
		`sqlite:C:\data\agents.db`:   {"sqlite", `C:\data\agents.db`},
		"badger:~/agents":            {"badger", filepath.Join(home, "agents")},
		"MongoDB://Ana:Pw@host/Db":   {"mongodb", "mongodb://Ana:Pw@host/Db"},
		"mongodb+srv://host/db?w=2 ": {"mongodb+srv", "mongodb+srv://host/db?w=2"},
	} {
		scheme, location, err := parseURL(url)
		if actual := [2]string{scheme, location}; actual != expected || err != nil {
			t.Errorf("parseURL(%q) = %q, %v; expected %q", url, actual, err, expected)
		}
	}
}

func TestOpenRejectsInvalidURLsWithoutQuotingThem(t *testing.T) {
	for _, url := range []string{"", "secret.db", "sqlite:", "sqlite::memory:", "badger://", "memory:secret", "postgres://ana:secret@host/db"} {
		_, err := Open(t.Context(), url)
		if !errors.Is(err, spec.ErrInvalid) || strings.Contains(err.Error(), "secret") {
			t.Errorf("Open(%q) = %v; expected ErrInvalid without the URL", url, err)
		}
	}
}

func TestOpenUsesPathFromURL(t *testing.T) {
	for _, scheme := range []string{"sqlite", "badger"} {
		path := filepath.Join(t.TempDir(), "agents")
		if _, err := Open(t.Context(), scheme+":"+path, spec.MustExist()); !errors.Is(err, spec.ErrNotFound) {
			t.Errorf("%s: Open of a missing store with MustExist = %v; expected ErrNotFound", scheme, err)
		}
		store, err := Open(t.Context(), scheme+":"+path)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(path); errors.Join(err, store.Close()) != nil {
			t.Errorf("%s: Stat of the store's path or Close failed; Stat returned %v", scheme, err)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	for _, seed := range []string{"memory:", "sqlite://a.db", "badger:~/x", "mongodb://u:p@h/d", "x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, url string) {
		scheme, location, err := parseURL(url)
		if err != nil {
			return
		}
		if (location == "") != (scheme == "memory") {
			t.Errorf("parseURL(%q) = %q, %q; expected an empty location only for memory", url, scheme, location)
		}
		if paddedScheme, paddedLocation, err := parseURL(" " + url + "\r\n"); paddedScheme != scheme || paddedLocation != location || err != nil {
			t.Errorf("parseURL(%q) returns a different result with surrounding whitespace", url)
		}
	})
}
