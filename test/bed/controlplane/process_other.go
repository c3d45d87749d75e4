//go:build !linux

package controlplane

import "syscall"

func detached() *syscall.SysProcAttr { return nil }
