// Package simulation checks the project's promises through random histories of
// edits and faults. It has only tests.
//
// HISTORIES says how many to run, FIRST_SEED where to start, and FOCUS which action
// to draw half of the time. To repeat a failure with all of its steps:
//
//	FIRST_SEED=1234 HISTORIES=1 go test ./test/simulation -v
package simulation
