package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/spec"
)

// addParsedFlag defines a flag whose value is the result of parse. The word in
// backquotes in usage names the value in the help text.
func addParsedFlag[T any](cmd *cobra.Command, name, usage string, parse func(string) (T, error)) *T {
	value := new(T)
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*value, err = parse(text)
		return err
	})
	return value
}

func addLimitFlag(cmd *cobra.Command) *uint {
	return cmd.Flags().UintP("limit", "n", 0, "list at most this many items (default all)")
}

// parseID rejects an empty id, so that an unset shell variable cannot disable a filter.
func parseID(id string) (string, error) {
	if !spec.ValidID(id) {
		return "", fmt.Errorf("an id must be 1 to %d bytes of UTF-8", spec.MaxIDBytes)
	}
	return id, nil
}

// parseAge parses a non-negative duration, which may also be a number of days, such as "30d".
func parseAge(text string) (time.Duration, error) {
	multiplier := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok && strings.Trim(days, "0123456789.") == "" {
		text, multiplier = days+"h", 24
	}
	age, err := time.ParseDuration(text)
	if err != nil || age < 0 || age*multiplier/multiplier != age {
		return 0, errors.New("expected a duration such as 90m, 12h or 30d")
	}
	return age * multiplier, nil
}
