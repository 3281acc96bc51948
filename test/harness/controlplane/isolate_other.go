//go:build !linux

package controlplane

import (
	"errors"
	"syscall"
)

func isolate() error { return errors.ErrUnsupported }

func childAttributes() *syscall.SysProcAttr { return nil }
