package mongod

import (
	"os/exec"
	"syscall"
)

// killOnParentExit makes the kernel kill cmd if the test process panics or is killed.
func killOnParentExit(cmd *exec.Cmd) {
	cmd.Args = append(cmd.Args, "--nounixsocket")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
