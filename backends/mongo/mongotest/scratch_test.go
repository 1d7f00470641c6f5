package mongotest

import (
	"testing"

	"github.com/agentstore/agentstore/backends/mongo/internal/mongourl"
)

func TestDatabaseURLKeepsAuthSource(t *testing.T) {
	for serverURL, expected := range map[string]string{
		"mongodb://a,b:1":                         "mongodb://a,b:1/s?appName=s",
		"mongodb://a/app?appname=x&replicaSet=rs": "mongodb://a/s?replicaSet=rs&appName=s",
		"mongodb://ana:p%40ss@a/":                 "mongodb://ana:p%40ss@a/s?appName=s&authSource=admin",
		"mongodb://ana:pass@a/app":                "mongodb://ana:pass@a/s?appName=s&authSource=app",
		"mongodb://ana:pass@a/app?authSource=hr":  "mongodb://ana:pass@a/s?appName=s&authSource=hr",
	} {
		url, err := mongourl.Parse(serverURL)
		if err != nil {
			t.Fatal(err)
		}
		if actual := (&Server{url: url}).formatDatabaseURL("s"); actual != expected {
			t.Errorf("formatDatabaseURL for server %s = %s, expected %s", serverURL, actual, expected)
		}
	}
}
