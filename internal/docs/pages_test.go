package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var repository = os.DirFS("../..")

// readFiles returns the content of every file with the given extension, keyed by path.
func readFiles(t *testing.T, extension string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	err := fs.WalkDir(repository, ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && path.Ext(name) == extension {
			var data []byte
			data, err = fs.ReadFile(repository, name)
			texts[name] = string(data)
		}
		return err
	})
	if err != nil || len(texts) == 0 {
		t.Fatalf("found %d %s files: %v", len(texts), extension, err)
	}
	return texts
}

var (
	linkPattern        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	headingPattern     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuationPattern = regexp.MustCompile(`[^\w -]`)
)

func TestLinkTargetsExist(t *testing.T) {
	pages := readFiles(t, ".md")
	for name, text := range pages {
		for _, match := range linkPattern.FindAllStringSubmatch(text, -1) {
			target, anchor := name, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(name), match[1])
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if anchor != "" && !hasAnchor(pages[target], anchor) {
				t.Errorf("%s: %s has no heading for #%s", name, target, anchor)
			}
		}
	}
}

func hasAnchor(page, anchor string) bool {
	for _, match := range headingPattern.FindAllStringSubmatch(page, -1) {
		if strings.ReplaceAll(punctuationPattern.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestReadmeListsEveryPage(t *testing.T) {
	pages := readFiles(t, ".md")
	for name := range pages {
		if path.Dir(name) == "docs" && !strings.Contains(pages["README.md"], "("+name+")") {
			t.Errorf("the README does not link to %s", name)
		}
	}
}
