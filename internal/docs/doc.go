// Package docs has only tests. They generate the tables of rules and operations, check every
// link, and compile or run every sample in the documentation.
package docs
