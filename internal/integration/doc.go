// Package integration tests the backends from outside: their dependencies, their system calls and,
// with the build tag "containers", their behaviour inside Docker.
package integration
