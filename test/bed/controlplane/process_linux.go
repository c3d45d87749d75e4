package controlplane

import "syscall"

// detached keeps Ctrl-C from the child, which Stop ends in order, and ends it if its parent is killed.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
