// Package mutants tests the conformance suite. Each mutant wraps a correct store or driver and
// adds one realistic bug, which the suite must detect. "make mutants" prints the rule that
// detected each one, and the time to detection.
//
// To add a mutant, declare a type that embeds *baseStore, override a method or two, and list
// it with the rule that it violates.
package mutants
