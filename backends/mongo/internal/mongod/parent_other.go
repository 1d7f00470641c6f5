//go:build !linux

package mongod

import "os/exec"

// killOnParentExit does nothing, because the parent-death signal is specific to Linux.
func killOnParentExit(*exec.Cmd) {}
