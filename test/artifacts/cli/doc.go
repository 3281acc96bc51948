// Package cli tests the command line as users install it, and with the programs
// that consume its output.
package cli
