//go:build !linux

package controlplane

import (
	"errors"
	"syscall"
)

// No process starts here, so none gets a signal.
const stopSignal, continueSignal = syscall.Signal(0), syscall.Signal(0)

func isolate() error { return errors.ErrUnsupported }

func childAttributes() *syscall.SysProcAttr { return nil }
