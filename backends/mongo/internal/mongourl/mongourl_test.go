package mongourl

import "testing"

func TestParseSplitsURL(t *testing.T) {
	for rawURL, expected := range map[string]URL{
		"mongodb://a,b:1":                         {Base: "mongodb://a,b:1"},
		"\tMongoDB://a/app\n":                     {Base: "mongodb://a", Database: "app"},
		"mongodb://a/?appName=x/y":                {Base: "mongodb://a", Query: "appName=x/y"},
		"mongodb://ana:p?%2F@a/caf%C3%A9?w=1":     {Base: "mongodb://ana:p?%2F@a", Database: "café", Query: "w=1"},
		"mongodb://%2Frun%2Fmongodb.sock/app?w=1": {Base: "mongodb://%2Frun%2Fmongodb.sock", Database: "app", Query: "w=1"},
	} {
		actual, err := Parse(rawURL)
		actual.Options = nil
		if err != nil || actual != expected {
			t.Errorf("Parse(%q) = %+v, %v; expected %+v", rawURL, actual, err, expected)
		}
	}
}
